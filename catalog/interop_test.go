package catalog_test

import (
	"testing"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/testenv"
)

func TestInteropEveryKindOfCatalog(t *testing.T) {
	t.Run("REST on S3", func(t *testing.T) {
		requireConformance(t, catalog.Connection{Type: "rest", URI: testenv.Need(t, "REST"), Warehouse: "s3://warehouse/", Properties: testenv.S3(t)})
	})
	t.Run("PostgreSQL on S3", func(t *testing.T) {
		requireConformance(t, catalog.Connection{Type: "sql", URI: testenv.Postgres(t), Warehouse: "s3://lake/warehouse", Properties: testenv.S3(t)})
	})
}
