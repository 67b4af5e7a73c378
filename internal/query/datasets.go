package query

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

// Dataset is a table or a view.
type Dataset struct {
	Name catalog.Name
	// View is nil for a table.
	View *reflections.View
}

// inSession runs f in a session of the caller's.
func inSession[T any](ctx context.Context, s *Service, f func(*planner.Session) (T, error)) (T, error) {
	session := s.sessionFor(ctx, Request{})
	defer session.Close()
	return f(session)
}

// Catalogs lists the catalogs of which the caller may read something, the default first.
func (s *Service) Catalogs(ctx context.Context) []string {
	return slices.DeleteFunc(s.Lake.Catalogs(), func(name string) bool { return !PrincipalOf(ctx).Scope.HasCatalog(name) })
}

// Namespaces lists the namespaces that the caller may read.
func (s *Service) Namespaces(ctx context.Context) ([]catalog.Name, error) {
	return inSession(ctx, s, namespaces)
}

// Datasets lists the tables and views that the caller may read.
func (s *Service) Datasets(ctx context.Context) ([]Dataset, error) {
	return inSession(ctx, s, datasets)
}

// DatasetSchema returns the columns of a listed table or view, also as Arrow has them.
func (s *Service) DatasetSchema(ctx context.Context, d Dataset) ([]plan.Field, *arrow.Schema, error) {
	fields, err := inSession(ctx, s, d.fields)
	if err != nil {
		return nil, nil, err
	}
	schema, err := s.arrowSchema(ctx, fields)
	return fields, schema, err
}

// Namespace finds a namespace that a token can be limited to.
func (s *Service) Namespace(ctx context.Context, written string) (catalog.Name, error) {
	if err := RequireAdmin(ctx); err != nil {
		return catalog.Name{}, err
	}
	path, err := parsePath(written, "namespace or catalog.namespace")
	if err != nil {
		return catalog.Name{}, err
	}
	name, exists, err := s.Lake.ResolveNamespace(ctx, path)
	if err == nil && s.Lake.HoldsReflections(name) {
		err = fault.Errorf(fault.InvalidInput, "the namespace %s holds rows of every other, so no token can be limited to it", written)
	} else if err == nil && !exists {
		err = fault.Errorf(fault.NotFound, "there is no namespace named %s", written)
	}
	return name, err
}

func namespaces(session *planner.Session) ([]catalog.Name, error) {
	var all []catalog.Name
	for _, catalogName := range session.Lake.Catalogs() {
		names, err := session.ListNamespaces(catalogName)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

func datasets(session *planner.Session) ([]Dataset, error) {
	var all []Dataset
	for _, catalogName := range session.Lake.Catalogs() {
		names, err := session.ListTables(catalogName)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			all = append(all, Dataset{Name: name})
		}
	}
	return append(all, views(session)...), nil
}

// Views lists the views that the caller may read.
func (s *Service) Views(ctx context.Context) []Dataset {
	session := s.sessionFor(ctx, Request{})
	defer session.Close()
	return views(session)
}

func views(session *planner.Session) (all []Dataset) {
	for _, view := range session.Set.Views() {
		// The query of a view that a limited token cannot read may name anything.
		if session.Scope != nil {
			if _, err := session.DescribeView(view); err != nil {
				continue
			}
		}
		all = append(all, Dataset{reflections.NameOf(view.Name), &view})
	}
	return all
}

// SQLName spells a name as briefly as SQL can read it.
func (s *Service) SQLName(name catalog.Name) string {
	parts, catalogs := name.Parts(), s.Lake.Catalogs()
	mistakable := len(name.Namespace) > 1 && slices.ContainsFunc(catalogs, func(c string) bool { return strings.EqualFold(c, name.Namespace[0]) })
	if name.Catalog == catalogs[0] && !mistakable {
		parts = parts[1:]
	}
	return plan.JoinEach(parts, ".", s.Engine.Identifier)
}

// fields returns none for a broken view or an unreadable table, which must not hide the others of a listing.
func (d Dataset) fields(session *planner.Session) (fields []plan.Field, err error) {
	var table *catalog.Table
	if d.View != nil {
		fields, err = session.DescribeView(*d.View)
	} else if table, err = session.Table(d.Name.Parts()); err == nil {
		fields = table.Current().Fields()
	}
	if fault.IsOutage(err) {
		return nil, err
	}
	return fields, session.Context().Err()
}
