package connect_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/sql/spark/connect"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestAPlanMayStillRunAfterAProxyHasGivenUpOnIt(t *testing.T) {
	for name, statuses := range map[string][2]string{"the token expires": {"14", "16"}, "its deadline passes": {"4", "4"}} {
		t.Run(name, func(t *testing.T) {
			proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Grpc-Status", statuses[1])
				if strings.HasSuffix(r.URL.Path, "/ExecutePlan") {
					w.Header().Set("Grpc-Status", statuses[0])
				}
			}))
			proxy.Config.Protocols = &http.Protocols{}
			proxy.Config.Protocols.SetUnencryptedHTTP2(true)
			proxy.Start()
			defer proxy.Close()
			client := connect.NewClient(Must(connect.ParseAddress("sc://" + proxy.Listener.Addr().String())))
			defer client.Close()
			client.Patience = 100 * time.Millisecond
			if err := client.NewSession().Execute(t.Context(), connect.Command("DELETE FROM t"), connect.Listener{}); !errors.Is(err, connect.ErrLost) {
				t.Errorf("got %v", err)
			}
		})
	}
}
