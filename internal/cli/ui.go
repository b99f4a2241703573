package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn/internal/web"
)

func (a *app) uiCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ui [PATH]...",
		Short: "Browse tables and pipelines in read-only web pages",
		Long: `UI serves pages about the tables and pipelines under each PATH, and nothing else,
until it is interrupted. A PATH is a folder, a URL, a catalog or catalog.schema.
The default is the working directory. It has no log-in, so it listens on loopback only.`,
		Example: "  tarn ui lake\n  tarn ui shop s3://bucket/shop --listen 127.0.0.1:8080",
	}
	address, variables := "127.0.0.1:7420", variablesFlag(command)
	command.Flags().Var(textFlag(&address, "HOST:PORT"), "listen", "a loopback address; port 0 takes a free one (default "+address+")")
	command.RunE = a.action(func(ctx context.Context, paths []string) error {
		if host, _, err := net.SplitHostPort(address); err != nil || !web.IsLoopback(host) {
			return usageError("--listen takes a loopback address, like 127.0.0.1:7420; from another machine, use a tunnel such as ssh -L")
		}
		if len(paths) == 0 {
			paths = []string{"."}
		}
		site, err := web.New(ctx, web.Options{Paths: paths, Catalogs: a.catalogs(), Config: a.configFile, Variables: variables, Tables: a.options})
		if err != nil {
			return err
		}
		defer site.Close()
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("%w; choose another port with --listen", err)
		}
		defer listener.Close()
		if _, err := fmt.Fprintf(a.out(), "Serving at http://%s/ until interrupted.\n", listener.Addr()); err != nil {
			return err
		}
		return site.Serve(ctx, listener)
	})
	return command
}
