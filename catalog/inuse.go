package catalog

import (
	"slices"
	"sync"
)

// inUse is the scans and transactions that are open in this process.
type inUse struct {
	scans        sync.Map // *FileSet, by a pointer that is the scan's own.
	transactions sync.Map // By id.
}

func (u *inUse) read(files *FileSet) (done func()) {
	key := &files
	u.scans.Store(key, files)
	return func() { u.scans.Delete(key) }
}

func (u *inUse) write(id string) (done func()) {
	u.transactions.Store(id, nil)
	return func() { u.transactions.Delete(id) }
}

// reading returns the files of a table that open scans use.
func (u *inUse) reading(tableUUID string) map[string]bool {
	locations := map[string]bool{}
	for _, value := range u.scans.Range {
		if files := value.(*FileSet); files.Table().uuid == tableUUID {
			for _, t := range files.tasks {
				for _, f := range slices.Concat([]*file{t.data}, t.minus, t.only) {
					locations[f.location] = true
				}
			}
		}
	}
	return locations
}

func (u *inUse) writing() (ids []string) {
	for id := range u.transactions.Range {
		ids = append(ids, id.(string))
	}
	return ids
}
