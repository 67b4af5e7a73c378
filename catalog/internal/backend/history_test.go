package backend

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGrowingHistoryReadsAsItWouldWhole(t *testing.T) {
	for name, encode := range map[string]func(any) ([]byte, error){
		"compact": json.Marshal, "indented": func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") },
	} {
		schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "snapshots", Type: iceberg.PrimitiveTypes.Int64})
		read, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, "file:///t", nil)
		require.NoError(t, err)
		var parent *int64
		for id := int64(1); id <= 130; id++ {
			snapshot := &table.Snapshot{SnapshotID: id, ParentSnapshotID: parent, SequenceNumber: id, TimestampMs: time.Now().UnixMilli(),
				ManifestList: "file:///t/list", Summary: &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{"note": `"snapshots":[`}}}
			updates := []table.Update{table.NewAddSnapshotUpdate(snapshot), table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, -1, -1, -1)}
			expected := int(id)
			switch id {
			case 120:
				updates = append(updates, table.NewRemoveSnapshotsUpdate([]int64{2}, false))
			case 125:
				updates = append(updates, table.NewSetSnapshotRefUpdate("old", 5, table.TagRef, -1, -1, -1))
			}
			if id >= 120 {
				expected--
			}
			// Each commit is made on what was read, and so would lose whatever that lacks.
			written, err := table.UpdateTableMetadata(read, updates, "")
			require.NoError(t, err)
			text, err := encode(written)
			require.NoError(t, err)
			read, err = parseMetadata(text, read)
			require.NoError(t, err)
			require.Len(t, read.Snapshots(), expected, name)
			require.Equal(t, written.Snapshots(), read.Snapshots())
			require.Equal(t, slices.Collect(written.SnapshotLogs()), slices.Collect(read.SnapshotLogs()))
			require.Equal(t, written.SnapshotByID(1), read.SnapshotByID(1))
			require.Equal(t, (&Version{Metadata: written}).History(), (&Version{Metadata: read}).History())
			require.Equal(t, id, read.CurrentSnapshot().SnapshotID)
			if id == 119 || id == 124 {
				assert.Len(t, read.(*grown).Metadata.Snapshots(), 1, "only the new snapshot was parsed")
			}
			parent = new(id)
		}
	}
}
