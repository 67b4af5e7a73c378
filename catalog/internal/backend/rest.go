package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	icecat "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/io/gocloud/s3"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/internal/fault"
)

const planningModeKey = "scan-planning-mode"

// restDriver is iceberg-go's REST client over a transport of ours, which adds
// what the client lacks: conditional loads, staging apart from committing, and
// access to vended credentials.
type restDriver struct {
	catalog   *Catalog
	shared    *rest.Catalog
	transport *http.Transport
	// properties are the configured ones, within the server's defaults and overrides.
	properties map[string]string
}

func connectREST(ctx context.Context, c *Catalog) (driver, error) {
	d := &restDriver{catalog: c, transport: http.DefaultTransport.(*http.Transport).Clone()}
	d.transport.MaxIdleConnsPerHost = 32
	// Token requests have no context. For the others, the call's own timeout comes first.
	d.transport.ResponseHeaderTimeout = 2 * c.config.Timeout
	options, err := restOptions(ctx, c.config)
	if err != nil {
		return nil, err
	}
	var seen exchange
	options = append(options, rest.WithCustomTransport(observer{d.transport, &c.secrets}))
	if d.shared, err = rest.NewCatalog(observe(ctx, &seen), c.config.Name, c.config.URI, options...); err != nil {
		d.transport.CloseIdleConnections()
		return nil, err
	}
	d.properties = overlay(seen.reply.Defaults, c.config.Properties, seen.reply.Overrides)
	c.secrets.learn(d.properties)
	return d, nil
}

func restOptions(ctx context.Context, config Config) ([]rest.Option, error) {
	p := config.Properties
	headers := map[string]string{}
	for key, value := range p {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			headers[name] = value
		}
	}
	options := []rest.Option{
		rest.WithWarehouseLocation(config.Warehouse), rest.WithPrefix(p["prefix"]), rest.WithHeaders(headers),
		rest.WithOAuthToken(p["token"]), rest.WithCredential(p["credential"]),
		rest.WithScope(p["scope"]), rest.WithAudience(p["audience"]), rest.WithResource(p["resource"]),
	}
	if server := p["oauth2-server-uri"]; server != "" {
		parsed, err := url.Parse(server)
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "oauth2-server-uri: %w", err)
		}
		options = append(options, rest.WithAuthURI(parsed))
	}
	if strings.EqualFold(p["rest.sigv4-enabled"], "true") {
		aws, err := s3.ParseAWSConfig(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("set up SigV4: %w", err)
		}
		aws.Region = cmp.Or(p["rest.signing-region"], aws.Region)
		options = append(options, rest.WithAwsConfig(*aws), rest.WithSigV4RegionSvc(aws.Region, p["rest.signing-name"]))
	}
	return options, nil
}

func overlay(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func (d *restDriver) library() icecat.Catalog { return d.shared }

func (d *restDriver) close() error {
	defer d.transport.CloseIdleConnections()
	return d.shared.Close()
}

func (d *restDriver) load(ctx context.Context, id []string, known *Version) (*Version, error) {
	var seen exchange
	var held *lease
	if known != nil {
		held = known.lease
		seen.knownLocation, seen.knownTag = known.Location, held.tag(known.Location)
	} else {
		held = d.newLease(id)
	}
	loaded, err := d.shared.LoadTable(observe(ctx, &seen), id)
	if err != nil && !seen.unchanged {
		return nil, err
	}
	if seen.answered {
		// Such a catalog may be hiding some of the table's files from this client.
		if strings.EqualFold(cmp.Or(seen.reply.Config[planningModeKey], d.properties[planningModeKey]), "server") {
			return nil, fault.Errorf(fault.Unsupported, "it requires scans to be planned on its server, and Iceblink plans its own")
		}
		held.update(&seen)
	}
	if seen.unchanged {
		return known, nil
	}
	return &Version{Location: loaded.MetadataLocation(), Metadata: loaded.Metadata(), Store: held.store, lease: held}, nil
}

func (d *restDriver) stage(ctx context.Context, id []string, def Definition) (*Version, error) {
	// The client stages a table only when given updates, and then goes on to
	// commit them. The exchange stops it after the first reply.
	seen := exchange{stop: true}
	_, err := d.shared.CreateTable(observe(ctx, &seen), id, def.Schema,
		icecat.WithPartitionSpec(&def.Spec), icecat.WithProperties(def.Properties),
		icecat.WithStagedUpdates(table.NewSetPropertiesUpdate(def.Properties)))
	if !seen.answered {
		return nil, cmp.Or(err, errors.New("no reply to a staged create"))
	}
	metadata, err := table.ParseMetadataBytes(seen.reply.Metadata)
	if err != nil {
		return nil, fmt.Errorf("parse the staged table: %w", err)
	}
	held := d.newLease(id)
	held.update(&seen)
	return &Version{Metadata: metadata, Store: held.store, Staged: true, lease: held}, nil
}

func (d *restDriver) commit(ctx context.Context, id []string, base *Version, change Change) (*Version, error) {
	return commitThrough(ctx, d.shared, id, base, change)
}
