package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn/internal/output"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Load, upsert, evolve and time-travel a table, and run a pipeline",
		Long: `Demo generates some invoices and works on them, printing each command as it runs
it. The files stay in DIR, which must be empty, or in a new temporary folder.`,
		Example: "  tarn demo",
		Args:    cobra.MaximumNArgs(1),
		RunE:    a.action(a.demo),
	}
}

type demoStep struct {
	comment string
	args    []string
}

var demoSteps = []demoStep{
	{"Load a CSV export as a table, partitioned by region. Types are inferred unless declared.",
		[]string{"write", "invoices", "invoices.csv", "--partition-by", "region", "--schema", "amount DECIMAL(10,2)"}},
	{"", []string{"read", "invoices", "--where", "id BETWEEN 1001 AND 1004"}},
	{"Upsert: two invoices are paid, and one is new.", []string{"merge", "invoices", "payments.csv", "--key", "id"}},
	{"Append rows that bring a new column. Older rows read it as NULL.",
		[]string{"write", "invoices", "july.jsonl", "--mode", "append", "--merge-schema"}},
	{"", []string{"read", "invoices", "--where", "id BETWEEN 1001 AND 1004 OR id > 2000"}},
	{"Travel back to before the payments and the new column.",
		[]string{"read", "invoices", "--version", "0", "--where", "id BETWEEN 1001 AND 1004"}},
	{"A filter skips what cannot match.",
		[]string{"read", "invoices", "--where", "region = 'north' AND issued >= '2024-07-01'", "--explain"}},
	{"Every change is a commit.", []string{"history", "invoices"}},
	{"A pipeline is a folder of SQL. This one takes files of orders from bronze to gold.", []string{"pipeline", "init", "shop"}},
	{"", []string{"pipeline", "run", "shop"}},
	{"", []string{"read", "shop/lake/clean_orders_quarantine", "--columns", "id,customer,amount,_broken_expectations"}},
	{"", []string{"read", "shop/lake/daily_revenue", "--where", "day = '2024-07-01'"}},
}

func demoFiles() map[string]string {
	const header = "id,account,region,issued,amount,status\n"
	regions := []string{"north", "south", "east", "west"}
	invoice := func(i int, status string) string {
		cents := 1500 + i*7919%90000
		return fmt.Sprintf("%d,A-%03d,%s,2024-%02d-%02d,%d.%02d,%s\n", 1001+i, 1+i*37%120, regions[i%4], 1+i*6/1001, 1+i%28, cents/100, cents%100, status)
	}
	var invoices strings.Builder
	for i := range 1000 {
		invoices.WriteString(invoice(i, []string{"open", "open", "paid", "open", "paid"}[i%5]))
	}
	return map[string]string{
		"invoices.csv": header + invoices.String(),
		"payments.csv": header + invoice(0, "paid") + invoice(1, "paid") + invoice(1000, "open"),
		"july.jsonl": `{"id":2002,"account":"A-007","region":"north","issued":"2024-07-01","amount":250.00,"status":"open","currency":"EUR"}
{"id":2003,"account":"A-042","region":"west","issued":"2024-07-02","amount":99.95,"status":"open","currency":"USD"}
`,
	}
}

func makeDemoDir(args []string) (string, error) {
	if len(args) == 0 {
		return os.MkdirTemp("", "tarn-demo-")
	}
	if entries, _ := os.ReadDir(args[0]); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty; give the demo a new folder", args[0])
	}
	return args[0], os.MkdirAll(args[0], 0o777)
}

func (a *app) demo(ctx context.Context, args []string) error {
	dir, err := makeDemoDir(args)
	if err == nil {
		err = os.Chdir(dir)
	}
	if err != nil {
		return err
	}
	for name, content := range demoFiles() {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			return err
		}
	}
	c := a.console
	c.terminal = true // the demo is for people, wherever its output goes
	say := func(format string, args ...any) { _, err = fmt.Fprintf(c.stdout, format, args...) }
	say("$ cd %s\n", shellQuote(dir))
	for _, step := range demoSteps {
		if say("\n"); step.comment != "" {
			say("# %s\n", step.comment)
		}
		say("$ tarn %s\n", shellQuote(step.args...))
		if status := c.run(ctx, step.args); status != 0 {
			return exitStatus(status)
		}
	}
	say("\nThe tables stay in %s. Next, try: tarn pipeline plan %s\n", shellQuote(dir), shellQuote(filepath.Join(dir, "shop")))
	return err
}

// shellQuote joins words as a shell would read them back.
func shellQuote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case !strings.ContainsAny(word, " \t\n'\"\\$`!*?[](){}<>|&;#~"):
		case !strings.ContainsAny(word, "\"\\$`!"):
			word = `"` + word + `"`
		default:
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = output.Printable(word)
	}
	return strings.Join(quoted, " ")
}
