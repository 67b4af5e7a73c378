package query

import (
	"context"
	"errors"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
)

type createView struct {
	creation
	path, columns []string
	query         string
	materialized  bool
	settings      map[string]string
}

func (c *cursor) createView(how creation, materialized bool) command {
	created := createView{creation: how, path: c.path(), materialized: materialized}
	if c.peek("(") {
		created.columns = c.names()
	}
	if materialized && c.accept("with") {
		created.settings = c.settings()
	}
	c.expect("as")
	created.query = c.rest()
	return created
}

// check returns the view, having made sure that it can be read.
func (c createView) check(session *planner.Session, s *Service) (reflections.View, error) {
	name, err := s.userName(session.Context(), c.path)
	if err != nil {
		return reflections.View{}, err
	}
	view := reflections.View{Name: name.Parts(), SQL: c.query, Columns: c.columns}
	if c.materialized {
		view.Reflection = planner.DisplayName(name)
	}
	if _, err := session.Table(name.Parts()); err == nil {
		return view, fault.Errorf(fault.AlreadyExists, "%s is a table", planner.DisplayName(name))
	} else if !fault.Is(err, fault.NotFound) {
		return view, err
	}
	if _, exists := session.Set.View(view.Name...); exists && !c.replace {
		return view, fault.Errorf(fault.AlreadyExists, "the view %s exists already; use CREATE OR REPLACE", planner.DisplayName(name))
	}
	session.Set = session.Set.WithView(view)
	if _, err = session.DescribeView(view); err == nil {
		view.Qualified, err = session.QualifyAll(view.SQL)
	}
	return view, err
}

// statement spells the command as one that replaces.
func (c createView) statement() string {
	text := "CREATE OR REPLACE VIEW " + quotePath(c.path)
	if c.materialized {
		text = "CREATE OR REPLACE MATERIALIZED VIEW " + quotePath(c.path)
	}
	if c.columns != nil {
		text += " (" + plan.QuoteNames(c.columns, ", ") + ")"
	}
	return text + reflections.WithClause(c.settings) + " AS " + c.query
}

func (c createView) reflection(view reflections.View, replace bool) createReflection {
	return createReflection{creation{replace: replace}, view.Reflection, "SELECT * FROM " + quotePath(view.Name), c.settings}
}

func (c createView) run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error) {
	s.viewChanges.Lock()
	defer s.viewChanges.Unlock()
	session := s.Session(ctx, 0)
	defer session.Close()
	before := session.Set
	view, err := c.check(session, s)
	if c.ifAbsent && fault.Is(err, fault.AlreadyExists) {
		return status("it exists already"), nil
	} else if err != nil {
		return nil, err
	}
	old, existed := before.View(view.Name...)
	defer s.ForgetNames()
	if err := s.Registry.PutView(ctx, view); err != nil {
		return nil, err
	}
	if !c.materialized {
		return status("created the view"), s.dropMaterialization(ctx, old)
	}
	reply, err := c.reflection(view, old.Reflection != "").run(ctx, s, request)
	if err != nil && existed {
		err = errors.Join(err, s.Registry.PutView(context.WithoutCancel(ctx), old))
	} else if err != nil {
		err = errors.Join(err, s.Registry.RemoveView(context.WithoutCancel(ctx), view))
	}
	return reply, err
}

func (s *Service) dropMaterialization(ctx context.Context, view reflections.View) error {
	if err := s.refresher.Drop(ctx, view.Reflection); !fault.Is(err, fault.NotFound) {
		return err
	}
	return nil
}

func (s *Service) findView(ctx context.Context, path []string) (reflections.View, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	path, err := session.Qualify(path)
	if err != nil {
		return reflections.View{}, err
	}
	view, ok := session.View(path)
	if !ok {
		return view, fault.Errorf(fault.NotFound, "there is no view named %s", strings.Join(path, "."))
	}
	return view, nil
}

type dropView struct {
	ifExists bool
	path     []string
}

func (c dropView) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	s.viewChanges.Lock()
	defer s.viewChanges.Unlock()
	view, err := s.findView(ctx, c.path)
	if c.ifExists && fault.Is(err, fault.NotFound) {
		return status("there is no such view"), nil
	} else if err != nil {
		return nil, err
	}
	if err := s.dropMaterialization(ctx, view); err != nil {
		return nil, err
	}
	defer s.ForgetNames()
	return status("dropped the view"), s.Registry.RemoveView(ctx, view)
}

type refreshView struct {
	path []string
	full bool
}

func (c refreshView) run(ctx context.Context, s *Service, request Request) (*planner.Virtual, error) {
	view, err := s.findView(ctx, c.path)
	if err != nil {
		return nil, err
	} else if view.Reflection == "" {
		return nil, fault.Errorf(fault.InvalidQuery, "the view %s is not materialized", strings.Join(c.path, "."))
	}
	return refreshReflection{view.Reflection, c.full}.run(ctx, s, request)
}
