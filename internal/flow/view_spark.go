package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// checkKeyOnSpark refuses a change that has two rows with one key.
func (b *batch) checkKeyOnSpark(ctx context.Context, key []string) error {
	c := b.Changes[""]
	if c.Remote == nil {
		return nil
	}
	row, schema, err := b.spark.First(ctx, fmt.Sprintf("SELECT %s FROM %s GROUP BY %[1]s HAVING count(*) > 1 LIMIT 1", sparksql.Names(key), c.Remote.View))
	if err == nil && row.Rows > 0 {
		err = errRepeatedKey(key, row.View(schema).Show(0))
	}
	return err
}

// incrementOnSpark is computeIncrement.
func (b *batch) incrementOnSpark(ctx context.Context, table *stream.Table, s *deltalog.Snapshot, since int64) error {
	if b.quarantines() {
		return errors.New("on Spark a view with a quarantine has no increments")
	}
	plan, alias := b.incremental, sparksql.Name(b.incremental.names[0])
	changes, err := table.ViewOfChanges(ctx, b.spark, since+1, s)
	if err != nil {
		return err
	}
	all, err := table.ViewOf(ctx, b.spark, s)
	if err != nil {
		return err
	}
	counts, err := b.spark.Aggregate(ctx, changes.Name, "count(*)", "(SELECT count(*) FROM "+all.Name+")")
	if err != nil || counts[0].Int > max(fewChanges, counts[1].Int/largestShare) {
		return cmp.Or(err, errTooMany)
	}
	var values, own, same []string
	for i, value := range plan.values {
		values, own = append(values, "("+value+"\n)"), append(own, fmt.Sprint(sparksql.Own, "key_", i))
		same = append(same, values[i]+" <=> "+own[i])
	}
	keys, err := b.spark.Cache(ctx, "keys", fmt.Sprintf("SELECT DISTINCT %s FROM %s %s", sparksql.As(values, own), changes.Name, alias))
	if err == nil {
		all.Name, err = b.spark.View(ctx, "source", fmt.Sprintf("SELECT * FROM %s %s LEFT SEMI JOIN %s ON %s", all.Name, alias, keys, sparksql.All(same...)))
	}
	c := b.graph.newCatalog()
	if c.tables[plan.name], err = remoteTable(all, err); err != nil {
		return err
	}
	fd, _, err := b.newFeed(ctx, b.Flows[0], c)
	if b.key = plan.key; err == nil {
		err = b.compute(ctx, []*feed{fd})
	}
	if err == nil {
		err = b.checkKeyOnSpark(ctx, plan.key)
	}
	if err != nil {
		return err
	}
	return b.deleteOthersOnSpark(ctx, keys, own, fd.rows.Schema)
}

// deleteOthersOnSpark is deleteOthers, for the keys that are some columns of a view.
func (b *batch) deleteOthersOnSpark(ctx context.Context, keys string, columns []string, result *types.Type) error {
	c := b.Changes[""]
	present := "(" + sparksql.Nothing(c.Schema) + ")"
	if c.Remote != nil {
		present = c.Remote.View
	}
	positions, err := result.FindAll(c.Key)
	if err != nil {
		return err
	}
	values := sparksql.ConvertRow("", result.Select(positions), c.Schema)
	values[len(values)-1] = "true"
	return b.giveComputed(ctx, "", fmt.Sprintf("SELECT * FROM %s UNION ALL SELECT * FROM (SELECT %s FROM (SELECT %s FROM %s)) k LEFT ANTI JOIN %[1]s p ON %[5]s",
		present, sparksql.As(values, c.Schema.Names()), sparksql.As(columns, c.Key), keys, sparksql.SameKey("k", "p", c.Key)))
}
