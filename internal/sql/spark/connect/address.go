package connect

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

// TokenVariable may hold the token, which then need not be on a command line.
const TokenVariable = "SPARK_CONNECT_AUTHENTICATE_TOKEN"

// Address is a connection string, like sc://host:15002/;use_ssl=true;token=abc.
type Address struct {
	Host, User string
	TLS        bool
	// Settings are the parameters that start with "spark." or "tarn.", and Headers any others.
	Settings map[string]string
	Headers  http.Header
}

var headerName = regexp.MustCompile(`^[a-z0-9_.-]+$`)

// ParseAddress never quotes the text in an error, since it may hold a token.
func ParseAddress(text string) (a Address, err error) {
	rest, isSpark := strings.CutPrefix(text, "sc://")
	host, parameters, _ := strings.Cut(rest, ";")
	parsed, err := url.Parse("sc://" + strings.TrimSuffix(host, "/"))
	if err != nil || !isSpark || parsed.Hostname() == "" || parsed.String() != "sc://"+parsed.Host {
		return a, errs.New(errs.ErrInvalid, "an engine is like sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN")
	}
	a = Address{Host: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "15002")), User: cmp.Or(os.Getenv("USER"), "tarn"), Settings: map[string]string{}, Headers: http.Header{}}
	token := os.Getenv(TokenVariable)
	for i, parameter := range strings.FieldsFunc(parameters, func(r rune) bool { return r == ';' }) {
		name, value, isPair := strings.Cut(parameter, "=")
		switch value, err = url.PathUnescape(value); {
		case err != nil:
		case name == "use_ssl":
			a.TLS, err = strconv.ParseBool(value)
		case name == "token":
			token = value
		case name == "user_id":
			a.User = value
		case strings.HasPrefix(name, "spark.") || strings.HasPrefix(name, "tarn."):
			a.Settings[name] = value
		default:
			isPair = isPair && headerName.MatchString(name) && name != "session_id"
			a.Headers.Set(name, value)
		}
		if err != nil || !isPair {
			return a, errs.New(errs.ErrInvalid, "the engine's parameter %d is not one like use_ssl=true, token=TOKEN, user_id=NAME, spark.SETTING=VALUE or header=VALUE", i+1)
		}
	}
	if token != "" { // which crosses no network in the clear
		a.Headers.Set("Authorization", "Bearer "+strings.TrimSpace(token))
		a.TLS = a.TLS || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback()
	}
	return a, nil
}
