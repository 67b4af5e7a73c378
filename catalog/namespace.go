package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/iceblink/iceblink/internal/fault"
)

// CreateNamespace creates ns or catalog.ns, with any levels above it. One that
// exists, in any case, is fault.AlreadyExists.
func (l *Lake) CreateNamespace(ctx context.Context, parts []string) error {
	c, namespace := l.split(parts, 1)
	name := Name{Catalog: c.name, Namespace: slices.Clone(namespace)}
	if _, err := l.writableCatalog(name); err != nil {
		return err
	}
	if err := checkNewName(namespace); err != nil {
		return err
	}
	found, err := c.respell(ctx, name.Namespace)
	if err == nil && found == len(namespace) {
		return fault.Errorf(fault.AlreadyExists, "namespace %s already exists", name)
	}
	for level := found + 1; level <= len(namespace) && err == nil; level++ {
		if err = c.CreateNamespace(ctx, name.Namespace[:level]); level < len(namespace) && fault.Is(err, fault.AlreadyExists) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// ListNamespaces returns every namespace of a catalog, each before those inside it.
func (l *Lake) ListNamespaces(ctx context.Context, catalog string) ([]Name, error) {
	c, err := l.catalogOf(Name{Catalog: catalog})
	if err != nil {
		return nil, err
	}
	return c.descendants(ctx, nil)
}

func (c *source) descendants(ctx context.Context, parent []string) ([]Name, error) {
	children, err := c.Namespaces(ctx, parent)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, fmt.Errorf("list namespaces: %w", err)
	}
	trees, err := gather(ctx, children, func(ctx context.Context, child string) ([]Name, error) {
		name := Name{Catalog: c.name, Namespace: append(slices.Clip(parent), child)}
		below, err := c.descendants(ctx, name.Namespace)
		return append([]Name{name}, below...), err
	})
	return slices.Concat(trees...), err
}

// ListTables returns the tables of a namespace, sorted. One that does not exist has none.
func (l *Lake) ListTables(ctx context.Context, namespace Name) ([]Name, error) {
	c, err := l.catalogOf(namespace)
	if err != nil {
		return nil, err
	}
	tables, err := c.Tables(ctx, namespace.Namespace)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, fmt.Errorf("list the tables of %s: %w", namespace, err)
	}
	slices.Sort(tables)
	names := make([]Name, len(tables))
	for i, table := range tables {
		names[i] = Name{c.name, namespace.Namespace, table}
	}
	return names, nil
}

// DropTable removes a table from its catalog. Its files stay, for the queries
// that are reading them, until Purge is called on the table that it returns.
// That is nil if the metadata is lost: RemoveLeftovers then deletes what remains.
func (l *Lake) DropTable(ctx context.Context, name Name) (*Table, error) {
	if _, err := l.writableCatalog(name); err != nil {
		return nil, err
	}
	t, err := l.Table(ctx, name.Parts(), 0)
	if lost := l.lost(ctx, name, err); lost != nil {
		if err = l.dropLost(ctx, lost); err != nil {
			err = fmt.Errorf("drop table %s: %w", name, err)
		}
		return nil, err
	} else if err != nil {
		return nil, err
	}
	t.writeNote(t.uuid, "", true)
	if err := t.handle.catalog.Drop(ctx, t.handle.id); err != nil {
		return nil, fmt.Errorf("drop table %s: %w", name, err)
	}
	t.handle.forget()
	return t, nil
}
