package tarn_test

import (
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestALostListOfFeaturesIsNotAnEmptyOne(t *testing.T) {
	f := newLog(t, 2, 1)
	f.commit(1, `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":[]}}`)
	f.write(ids(1), appending)
	f.cleanUp(2)
	f.reopen(nil).write(ids(2), appending)

	f.commit(4, `{"protocol":{"minReaderVersion":1,"minWriterVersion":7}}`)
	f.wantRows("0", "1", "2")
	f.refuses(ids(3), appending, tarn.ErrCorrupt, "no list of writer features")

	f.commit(5, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"writerFeatures":[]}}`)
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, "no list of reader features")
}
