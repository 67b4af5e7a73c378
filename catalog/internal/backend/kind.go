package backend

// Type returns the kind of catalog, as its configuration names it.
func (c *Catalog) Type() string { return c.config.Type }
