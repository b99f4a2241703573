package tarn_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestAWideVariantCanBeTakenApart(t *testing.T) {
	members := make([]string, 5000)
	for i := range members {
		members[i] = fmt.Sprintf(`"key%07d":{"z":[%[1]d,{"a":null}],"b":"x"}`, i)
	}
	f := created(t, "v VARIANT", "")
	f.append("v STRING", fmt.Sprintf(`[{"v":%q}]`, "{"+strings.Join(members, ",")+"}"))
	Equal(t, len(Must(f.read(`to_json(CAST(v AS MAP<STRING, VARIANT>)['key0004321']) = '{"b":"x","z":[4321,{"a":null}]}'`))), 1)
}
