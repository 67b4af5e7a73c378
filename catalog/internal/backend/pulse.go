package backend

import "database/sql"

// Pulse tells, with one cheap question for all its tables, whether a catalog
// may have changed. It is not safe for concurrent use.
type Pulse struct {
	db      *sql.DB
	version int64
}

// Pulse returns nil unless the catalog is in SQLite.
func (c *Catalog) Pulse() *Pulse {
	name, source, _, err := dataSource(c.config.URI)
	if c.config.Type != "sql" || err != nil || name != "sqlite" {
		return nil
	}
	db, err := sql.Open(name, source)
	if err != nil {
		return nil
	}
	// data_version counts the commits of other connections, as one connection sees them.
	db.SetMaxOpenConns(1)
	return &Pulse{db: db}
}

// Moved reports whether anybody has committed since the last call.
func (p *Pulse) Moved() bool {
	before := p.version
	if err := p.db.QueryRow("PRAGMA data_version").Scan(&p.version); err != nil { //nolint:noctx // A context would cost a goroutine for each check.
		p.version = 0
	}
	return p.version != before
}

// Close disconnects.
func (p *Pulse) Close() error { return p.db.Close() }
