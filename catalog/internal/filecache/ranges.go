package filecache

import (
	"cmp"
	"slices"
)

// Range is the bytes from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// merge sorts ranges and joins those that touch.
func merge(ranges []Range) []Range { return Bridge(ranges, 0) }

// Bridge sorts ranges and joins those that are at most gap bytes apart.
func Bridge(ranges []Range, gap int64) []Range {
	var merged []Range
	byStart := func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byStart) {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End+gap {
			merged[last].End = max(merged[last].End, r.End)
		} else if r.Start < r.End {
			merged = append(merged, r)
		}
	}
	return merged
}

// subtract returns the parts of want that are not in have. Both are merged.
func subtract(want, have []Range) []Range {
	var missing []Range
	for _, r := range want {
		for len(have) > 0 && have[0].Start < r.End && r.Start < r.End {
			if have[0].Start > r.Start {
				missing = append(missing, Range{r.Start, have[0].Start})
			}
			r.Start = max(r.Start, have[0].End)
			if have[0].End <= r.End {
				have = have[1:]
			}
		}
		if r.Start < r.End {
			missing = append(missing, r)
		}
	}
	return missing
}

// Bytes returns how many bytes the ranges cover.
func Bytes(ranges []Range) (total int64) {
	for _, r := range merge(ranges) {
		total += r.End - r.Start
	}
	return total
}
