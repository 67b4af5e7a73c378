package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/iceblink/iceblink/internal/fault"
)

// Name is a table's full name, spelled as its catalog spells it. Without a
// Table, it names a namespace.
type Name struct {
	Catalog   string
	Namespace []string
	Table     string
}

// Parts returns the catalog, the namespace's levels and the table.
func (n Name) Parts() []string { return append([]string{n.Catalog}, n.id()...) }

// String joins the parts with dots.
func (n Name) String() string { return strings.Join(n.Parts(), ".") }

// Equal reports whether two names are spelled alike.
func (n Name) Equal(other Name) bool { return slices.Equal(n.Parts(), other.Parts()) }

// id is the name within its catalog.
func (n Name) id() []string {
	if n.Table == "" {
		return n.Namespace
	}
	return append(slices.Clip(n.Namespace), n.Table)
}

func keyOf(parts []string) string { return strings.Join(parts, "\x00") }

// split returns the catalog that parts start with, if at least rest parts
// follow it, and otherwise the default one.
func (l *Lake) split(parts []string, rest int) (*source, []string) {
	if len(parts) > rest {
		if c := l.catalog(parts[0]); c != nil {
			return c, parts[1:]
		}
	}
	return l.catalogs[0], parts
}

// AsWritten returns the name that ns.table or catalog.ns.table spells, without
// asking any catalog whether it exists.
func (l *Lake) AsWritten(parts []string) (Name, error) {
	if len(parts) < 2 || slices.Contains(parts, "") {
		return Name{}, fault.Errorf(fault.NotFound, "table %s does not exist: name a table as namespace.table", strings.Join(parts, "."))
	}
	c, id := l.split(parts, 2)
	return Name{c.name, slices.Clone(id[:len(id)-1]), id[len(id)-1]}, nil
}

// Resolve returns the full name of ns.table or catalog.ns.table, where ns may
// have several levels. Each part takes the spelling of what exists under that
// name in any case, and otherwise stays as written.
func (l *Lake) Resolve(ctx context.Context, parts []string) (Name, error) {
	name, err := l.AsWritten(parts)
	if err != nil {
		return Name{}, err
	}
	c := l.catalog(name.Catalog)
	found, err := c.respell(ctx, name.Namespace)
	if err == nil && found == len(name.Namespace) {
		var tables []string
		if tables, err = c.Tables(ctx, name.Namespace); err == nil {
			_, err = adopt(&name.Table, tables)
		}
	}
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Name{}, fmt.Errorf("look up %s: %w", name, err)
	}
	return name, nil
}

// ResolveNamespace is Resolve for ns or catalog.ns. It also reports whether the namespace exists.
func (l *Lake) ResolveNamespace(ctx context.Context, parts []string) (name Name, exists bool, err error) {
	c, namespace := l.split(parts, 1)
	name = Name{Catalog: c.name, Namespace: slices.Clone(namespace)}
	found, err := c.respell(ctx, name.Namespace)
	return name, found == len(namespace), err
}

// respell gives a namespace's levels their stored spelling, and returns how many exist.
func (c *source) respell(ctx context.Context, namespace []string) (int, error) {
	for level := range namespace {
		children, err := c.Namespaces(ctx, slices.Clone(namespace[:level]))
		if err != nil && !fault.Is(err, fault.NotFound) {
			return level, err
		}
		if found, err := adopt(&namespace[level], children); !found {
			return level, err
		}
	}
	return len(namespace), nil
}

// adopt replaces a name with the one among stored that it means.
func adopt(name *string, stored []string) (found bool, err error) {
	if slices.Contains(stored, *name) {
		return true, nil
	}
	alike := slices.DeleteFunc(slices.Clone(stored), func(s string) bool { return !strings.EqualFold(s, *name) })
	switch len(alike) {
	case 0:
		return false, nil
	case 1:
		*name = alike[0]
		return true, nil
	}
	return false, fault.Errorf(fault.InvalidQuery, "%s could mean %s: spell it exactly", *name, strings.Join(alike, " or "))
}

// checkNewName refuses what catalogs use as separators, or put into paths unchecked.
func checkNewName(parts []string) error {
	for _, part := range parts {
		if part == "" || strings.ContainsAny(part, `./\`) || strings.ContainsFunc(part, unicode.IsControl) {
			return fault.Errorf(fault.InvalidInput, "%q cannot be a name: it is empty, or has a dot, a slash or a control character", part)
		}
	}
	return nil
}
