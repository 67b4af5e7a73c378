package catalog

import (
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

const totalDataFiles = "total-data-files"

// tally counts files, in the order of tallyKeys.
type tally [len(tallyKeys)]int64

// tallyKeys are the standard properties for what a snapshot adds, removes and has.
var tallyKeys = [...]struct{ added, removed, total string }{
	{"added-data-files", "deleted-data-files", totalDataFiles},
	{"added-records", "deleted-records", "total-records"},
	{"added-delete-files", "removed-delete-files", "total-delete-files"},
	{"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
	{"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
	{"added-files-size", "removed-files-size", "total-files-size"},
}

const (
	dataFiles = iota
	records
	deleteFiles
	positionDeletes
	equalityDeletes
	filesSize
)

func (t *tally) count(content iceberg.ManifestEntryContent, rows, bytes int64) {
	files, kind := deleteFiles, positionDeletes
	switch content {
	case iceberg.EntryContentData:
		files, kind = dataFiles, records
	case iceberg.EntryContentEqDeletes:
		kind = equalityDeletes
	default:
	}
	t[files]++
	t[kind] += rows
	t[filesSize] += bytes
}

func (p *producer) summarize(files []iceberg.DataFile) *table.Summary {
	var added, removed tally
	for _, f := range files {
		added.count(f.ContentType(), f.Count(), valueOr(f.ContentSizeInBytes(), f.FileSizeBytes()))
	}
	for _, f := range p.dropped {
		size := f.size
		if f.isVector() {
			size = f.length
		}
		removed.count(f.content, f.rows, size)
	}
	properties := iceberg.Properties{"engine-name": "iceblink"}
	maps.Copy(properties, p.summary)
	parent := p.on.Current()
	for i, keys := range tallyKeys {
		before, err := strconv.ParseInt(parent.Summary()[keys.total], 10, 64)
		if parent.meta == nil || p.removeAll {
			before, err = removed[i], nil
		}
		if total := before + added[i] - removed[i]; err == nil && total >= 0 {
			properties[keys.total] = strconv.FormatInt(total, 10)
		}
		for key, n := range map[string]int64{keys.added: added[i], keys.removed: removed[i]} {
			if n > 0 {
				properties[key] = strconv.FormatInt(n, 10)
			}
		}
	}
	operation := table.OpOverwrite
	switch {
	case p.compaction:
		operation = table.OpReplace
	case p.parent == nil && parent.meta != nil: // It replaces files that could not be listed.
	case len(p.dropped) == 0 && added[deleteFiles] == 0:
		operation = table.OpAppend
	case added[dataFiles] == 0:
		operation = table.OpDelete
	}
	return &table.Summary{Operation: operation, Properties: properties}
}
