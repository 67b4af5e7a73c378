package syntax

import "github.com/iceblink/iceblink/internal/fault"

// checkAliases bounds what a SELECT grows to. DuckDB copies an alias's expression
// for each use, so thirty aliases that each use the last twice would take all
// memory, at a stage that cannot be interrupted.
func checkAliases(selection node) error {
	e := expansion{sizes: map[string]int{}}
	items, _ := selection["select_list"].([]any)
	for _, item := range items {
		size := e.size(item)
		if alias := text(item.(node), "alias"); alias != "" {
			e.sizes[FoldName(alias)] = min(size, MaxValues+1)
		}
	}
	for _, clause := range []string{"where_clause", "having", "qualify"} {
		e.size(selection[clause])
	}
	if e.copied > MaxValues {
		return fault.Errorf(fault.LimitExceeded, "its aliases stand for more than %d values in all, since each use copies one's expression: compute some in a subquery", MaxValues)
	}
	return nil
}

type expansion struct {
	sizes  map[string]int
	copied int
}

// size counts the values of an expression, with each alias written out.
func (e *expansion) size(value any) (total int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			total += e.size(item)
		}
	case node:
		if parts := texts(value["column_names"]); len(parts) == 1 {
			copied := max(e.sizes[FoldName(parts[0])]-1, 0)
			e.copied += copied
			return 1 + copied
		} else if len(parts) > 1 || value["literal"] != nil {
			return 1
		}
		for _, child := range value {
			total += e.size(child)
		}
	}
	return total
}
