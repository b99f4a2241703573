package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	_ "github.com/tarn/tarn/internal/catalog/glue"
	_ "github.com/tarn/tarn/internal/catalog/hive"
)

// catalogs returns those of the config file, which is not read unless a name needs it.
func (a *app) catalogs() *catalog.Catalogs {
	if a.declared == nil {
		a.declared = catalog.New(a.configFile)
	}
	return a.declared
}

// catalogSettings returns those of a declared catalog.
func (a *app) catalogSettings(name string) (catalog.Settings, error) {
	config, err := a.catalogs().Config()
	if err != nil {
		return catalog.Settings{}, err
	}
	return config.Settings(name)
}

// table opens a command's argument, which is a name or a location.
func (a *app) table(ctx context.Context, argument string) (*tarn.Table, error) {
	given, err := a.catalogs().Existing(ctx, argument, &a.options)
	return given.Table, err
}

// target is table for a command that may create it.
func (a *app) target(ctx context.Context, argument string) (*tarn.Table, error) {
	given, err := a.catalogs().Creatable(ctx, argument, &a.options)
	return given.Table, err
}

// namedInput returns nil for an input that is not in a catalog, such as sales.2024.csv.
func (a *app) namedInput(ctx context.Context, argument string) (*tarn.Table, error) {
	name, err := a.catalogs().Argument(argument)
	switch {
	case errors.Is(err, tarn.ErrNotFound): // it is then reported as a missing file
		return nil, nil
	case name == nil || err != nil:
		return nil, err
	}
	return a.table(ctx, argument)
}

// withMeantName adds to the error of a missing input the name that it may stand for.
func (a *app) withMeantName(ctx context.Context, err error, inputs []string, named map[string]*tarn.Table) error {
	for _, argument := range inputs {
		if named[argument] != nil || !errors.Is(err, tarn.ErrNotFound) {
			continue
		}
		if meant := a.catalogs().Meant(ctx, argument); meant != "" {
			return fmt.Errorf("%w; for a table in a catalog, write %s", err, meant)
		}
	}
	return err
}
