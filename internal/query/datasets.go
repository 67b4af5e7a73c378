package query

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/engine"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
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

// DatasetFields returns the columns of a table or view.
func (s *Service) DatasetFields(ctx context.Context, d Dataset) ([]plan.Field, error) {
	return inSession(ctx, s, d.fields)
}

// parsePath reads a dotted name as SQL has it. form says what it should look like.
func parsePath(name, form string) ([]string, error) {
	if text, err := syntax.Lex(name); err == nil {
		c := cursor{Text: text}
		path := c.path()
		if c.end(); c.err == nil {
			return path, nil
		}
	}
	return nil, fault.Errorf(fault.InvalidInput, `%q is not a name; write %s, with "quotes" around unusual parts`, name, form)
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

func (d Dataset) fields(session *planner.Session) ([]plan.Field, error) {
	if d.View != nil {
		return session.DescribeView(*d.View)
	}
	found, err := session.Table(d.Name.Parts())
	if err != nil {
		return nil, err
	}
	return found.Current().Fields(), nil
}

// ArrowSchema returns the schema of a result with these columns.
func (s *Service) ArrowSchema(ctx context.Context, fields []plan.Field) (*arrow.Schema, error) {
	result, err := s.Engine.Query(ctx, engine.Statement{SQL: "SELECT " + plan.NullsSQL(fields), AsWritten: true})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	result.Rename(plan.Names(fields))
	return result.Schema(), nil
}

// Description is what is known of a statement before it runs.
type Description struct {
	Params  int
	IsQuery bool
	// Fields and Schema are nil for a command.
	Fields []plan.Field
	Schema *arrow.Schema
}

// Describe checks a statement without running it. If the request has no
// parameters, NULLs stand in for them.
func (s *Service) Describe(ctx context.Context, request Request) (Description, error) {
	text, err := syntax.Lex(request.SQL)
	if err != nil {
		return Description{}, locate(err, request.SQL)
	}
	d := Description{Params: text.ParamCount()}
	if request.Params == nil && d.Params <= len(text.Tokens) {
		request.Params = make([]any, d.Params)
	}
	text, command, err := parse(ctx, request)
	if d.IsQuery = command == nil; err != nil || !d.IsQuery {
		return d, locate(err, request.SQL)
	}
	d.Fields, err = planOnly(ctx, s, request, func(session *planner.Session) ([]plan.Field, error) {
		source, _, err := resolveQuery(session, text, request)
		if err != nil {
			return nil, err
		}
		return session.Describe(source)
	})
	if err == nil {
		d.Schema, err = s.ArrowSchema(ctx, d.Fields)
	}
	return d, err
}
