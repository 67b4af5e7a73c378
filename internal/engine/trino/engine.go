package trino

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	driver "github.com/trinodb/trino-go-client/trino"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/units"
)

// Config says where Trino is, and which work it gets.
type Config struct {
	// URI is a data source name of Trino's Go client. In it, ${NAME} is an environment variable.
	URI string `koanf:"uri"`
	// Catalogs has Trino's name for each catalog that it shares with us.
	Catalogs map[string]string `koanf:"catalogs"`
	// Threshold is how much a plan must read to go to Trino, such as "10GB".
	Threshold string `koanf:"threshold"`
	// Timeout bounds the wait for one answer from the coordinator, not a statement.
	Timeout time.Duration `koanf:"timeout"`
}

// Engine is a connection to a cluster. It is safe for concurrent use.
type Engine struct {
	// Threshold is in bytes.
	Threshold int64

	db        *sql.DB
	transport *http.Transport
	catalogs  map[string]string
}

// Open checks a configuration, and does not connect. Without a URI it returns nil.
func Open(cfg Config) (*Engine, error) {
	if cfg.URI == "" && len(cfg.Catalogs) == 0 {
		return nil, nil
	}
	var threshold units.Size
	if err := threshold.UnmarshalText([]byte(cmp.Or(cfg.Threshold, "10GB"))); err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "trino.threshold: %w", err)
	} else if cfg.URI == "" || len(cfg.Catalogs) == 0 {
		return nil, fault.Errorf(fault.InvalidInput, "trino needs a uri, and under catalogs, Trino's name for each catalog that it shares")
	}
	e := &Engine{Threshold: int64(threshold), catalogs: map[string]string{}}
	for ours, theirs := range cfg.Catalogs {
		e.catalogs[strings.ToLower(ours)] = theirs
	}
	connector, err := e.connector(cfg)
	if address := (*url.Error)(nil); errors.As(err, &address) {
		err = errors.New("it is not a URL") // The parser would quote it, password and all.
	}
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "trino.uri: %w", err)
	}
	e.db = sql.OpenDB(connector)
	return e, nil
}

func (e *Engine) connector(cfg Config) (*driver.Connector, error) {
	uri, err := catalog.ExpandVariables(cfg.URI)
	if err != nil {
		return nil, err
	}
	if parsed, err := url.Parse(uri); err != nil {
		return nil, err
	} else if parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.User.Username() == "" {
		return nil, errors.New("write it like https://user@trino.example.com:8443")
	}
	settings, err := driver.ParseDSN(uri)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(cfg.Timeout, 30*time.Second)
	// Statements end when their context does, and not after the client's ten hours.
	settings.Source, settings.TimeZone, settings.QueryTimeout, settings.RequestRetryTimeout = "iceblink", "UTC", new(365*24*time.Hour), &timeout
	if settings.SessionProperties == nil {
		settings.SessionProperties = map[string]string{}
	}
	for _, name := range e.catalogs {
		// Statistics on a staging table would be thrown away with it.
		settings.SessionProperties[name+".collect_extended_statistics_on_write"] = "false"
	}
	e.transport = http.DefaultTransport.(*http.Transport).Clone()
	e.transport.ResponseHeaderTimeout = timeout
	if e.transport.TLSClientConfig, err = settings.TLSConfig(); err != nil {
		return nil, err
	}
	settings.HTTPClient = &http.Client{Transport: pager{&outages{RoundTripper: e.transport, probe: make(chan struct{}, 1)}}}
	settings.SSLCert, settings.SSLCertPath, settings.SSLClientCertPath, settings.SSLClientKeyPath, settings.SSLVerification = "", "", "", "", ""
	return driver.NewConnector(settings)
}

// Close ends the connections. A nil Engine has none.
func (e *Engine) Close() error {
	if e == nil {
		return nil
	}
	defer e.transport.CloseIdleConnections()
	return e.db.Close()
}

// classify tells a statement that Trino will never run from a cluster that is in trouble.
func classify(ctx context.Context, err error) error {
	var refusal *driver.ErrTrino
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, driver.ErrQueryCancelled):
		return fault.Errorf(fault.Cancelled, "the statement was cancelled on Trino")
	case !errors.As(err, &refusal):
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // The client's wrapping says nothing more.
		}
		return fault.Errorf(fault.Unavailable, "Trino is unavailable: %w", err)
	case refusal.ErrorName == "ADMINISTRATIVELY_KILLED" || refusal.ErrorType != "USER_ERROR" && !isDefect(refusal):
		return fault.Errorf(fault.Unavailable, "Trino failed (%s): %s", refusal.ErrorName, refusal.Message)
	case strings.HasPrefix(refusal.Message, guardMessage):
		return &Declined{refusal.Message}
	}
	return &Declined{fmt.Sprintf("Trino refused it (%s): %s", refusal.ErrorName, refusal.Message)}
}

// isDefect reports an error of Trino's own code or a file that it cannot read, which another attempt would meet again.
func isDefect(refusal *driver.ErrTrino) bool {
	return strings.HasSuffix(refusal.ErrorName, "COMPILER_ERROR") || refusal.ErrorName == "GENERIC_INTERNAL_ERROR" || refusal.ErrorName == "ICEBERG_BAD_DATA"
}
