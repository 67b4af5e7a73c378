package backend

import "github.com/iceblink/iceblink/catalog/internal/blob"

// Store reaches files with the catalog's own credentials, and none that it vends for a table.
func (c *Catalog) Store() *blob.Store { return c.store }
