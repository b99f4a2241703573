package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) updateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "update TABLE --set 'COLUMN = EXPR'...",
		Short: "Set columns of the rows that match",
		Long: `Update changes rows in one commit. The expressions are Spark SQL, and each sees
the row as it was. A column may be a field of a struct, such as address.city.`,
		Example: `  tarn update lake/sales --set "amount = amount * 1.1" --set "note = 'raised'" --where "region = 'north'"`,
		Args:    arguments(false, "TABLE"),
	}
	var (
		set []tarn.Assignment
		o   tarn.UpdateOptions
	)
	r := a.newRehearser(command)
	command.Flags().Var(assignmentFlag(&set), "set", "a column and its new value (repeatable)")
	command.Flags().Var(textFlag(&o.Where, "EXPR"), "where", "update only the rows that match (default all)")
	command.RunE = r.change(func(ctx context.Context, table *tarn.Table) (*tarn.Result, error) {
		if o.DryRun = r.dryRun; len(set) == 0 {
			return nil, usageError("--set is missing")
		}
		return table.Update(ctx, set, &o)
	})
	return command
}

func assignmentFlag(target *[]tarn.Assignment) parsedFlag {
	return parsedFlag{"'COLUMN = EXPR'", func(text string) error {
		for i, c := range text {
			if column := strings.TrimSpace(text[:i]); c == '=' && column != "" && strings.Count(column, "`")%2 == 0 {
				*target = append(*target, tarn.Set(column, strings.TrimSpace(text[i+1:])))
				return nil
			}
		}
		return errors.New("it must be like \"amount = amount + 1\"")
	}}
}
