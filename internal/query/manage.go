package query

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

// administer makes a change that did not come as SQL. It takes a turn, can be
// cancelled, and is in the history as the statement that would have made it.
func (s *Service) administer(ctx context.Context, statement string, change func(context.Context) error) (err error) {
	if err := RequireAdmin(ctx); err != nil {
		return err
	}
	e, err := s.begin(ctx, Request{SQL: statement, Protocol: "rest"})
	if err != nil {
		return err
	}
	e.isCommand.Store(true)
	e.stopTimer()
	defer func() { err = s.finish(e, err) }()
	defer fault.Recover(s.Log, &err)
	if err := s.awaitTurn(e); err != nil {
		return err
	}
	return change(e.ctx)
}

func (s *Service) administerCommand(ctx context.Context, statement string, c command) error {
	return s.administer(ctx, statement, func(ctx context.Context) error {
		_, err := c.run(ctx, s, Request{})
		return err
	})
}

// CreateReflection adds a reflection. If wait is set, it returns after the first build.
func (s *Service) CreateReflection(ctx context.Context, draft Draft, wait bool) error {
	if err := RequireAdmin(ctx); err != nil {
		return err
	}
	created, err := inSession(ctx, s, draft.command)
	if err == nil {
		if !wait {
			created.settings["wait"] = "false"
		}
		err = s.administerCommand(ctx, created.statement(), created)
	}
	return locate(err, draft.SQL)
}

// versionOf changes with all that an edit can change.
func versionOf(r *reflections.Reflection) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, r.ID, r.Disabled, reflections.SettingList(r.Settings))))
}

// Edit is a change to a reflection. What is nil stays as it is.
type Edit struct {
	// Version is that of the reflection as the editor saw it.
	Version string
	SQL     *string
	// Options take the place of all the old ones.
	Options map[string]string
	Enabled *bool
}

// EditReflection changes a reflection, unless someone else has since the editor
// read it. A new query is built first, while the old one stays in service.
func (s *Service) EditReflection(ctx context.Context, name string, edit Edit) error {
	if err := RequireAdmin(ctx); err != nil {
		return err
	}
	if _, busy := s.editing.LoadOrStore(reflections.Key(name), true); busy {
		return fault.Errorf(fault.Conflict, "another edit of %q is under way", name)
	}
	defer s.editing.Delete(reflections.Key(name))
	r, err := s.Registry.Current().Reflection(name)
	if err != nil {
		return err
	} else if edit.Version != versionOf(r) {
		return fault.Errorf(fault.Conflict, "the reflection %q has changed since it was read; read it again", r.Name)
	}
	edited := reflections.Definition{Name: r.Name, SQL: r.SQL, Settings: r.Settings, Disabled: r.Disabled}
	if edit.Options != nil {
		edited.Settings = foldKeys(edit.Options)
	}
	if edit.Enabled != nil {
		edited.Disabled = !*edit.Enabled
	}
	if edit.SQL != nil {
		if edited.SQL, err = queryText(*edit.SQL); err != nil {
			return locate(err, *edit.SQL)
		}
	}
	if edit.SQL == nil || edited.SQL == r.SQL {
		return s.alterTo(ctx, r, edited)
	}
	statement := createReflection{creation: creation{replace: true}, name: r.Name, query: edited.SQL, settings: edited.Settings}.statement()
	return locate(s.administer(ctx, statement, func(ctx context.Context) error {
		_, err := s.refresher.Create(ctx, edited, true, true)
		return err
	}), *edit.SQL)
}

// alterTo gives a reflection the settings of another definition.
func (s *Service) alterTo(ctx context.Context, r *reflections.Reflection, to reflections.Definition) error {
	prefix := "ALTER REFLECTION " + plan.QuoteName(r.Name)
	if !maps.Equal(r.Settings, to.Settings) {
		altered := alterReflection{name: r.Name, settings: to.Settings, clear: true}
		if err := s.administerCommand(ctx, prefix+" SET "+reflections.SettingList(to.Settings), altered); err != nil {
			return err
		}
	}
	if r.Disabled == to.Disabled {
		return nil
	}
	verb := " ENABLE"
	if to.Disabled {
		verb = " DISABLE"
	}
	return s.administerCommand(ctx, prefix+verb, alterReflection{name: r.Name, disable: to.Disabled})
}

// RefreshReflection brings a reflection up to date, and waits for that.
func (s *Service) RefreshReflection(ctx context.Context, name string, full bool) (record refresh.Record, err error) {
	statement := "REFRESH REFLECTION " + plan.QuoteName(name)
	if full {
		statement += " FULL"
	}
	err = s.administer(ctx, statement, func(ctx context.Context) (err error) {
		record, err = s.refresher.Refresh(ctx, name, full)
		return err
	})
	return record, err
}

// StartRefresh is RefreshReflection in the background. The refresh history has its outcome.
func (s *Service) StartRefresh(ctx context.Context, name string, full bool) error {
	if err := RequireAdmin(ctx); err != nil {
		return err
	}
	if _, err := s.Registry.Current().Reflection(name); err != nil {
		return err
	}
	detached := WithPrincipal(s.background, PrincipalOf(ctx))
	s.work.Go(func() { _, _ = s.RefreshReflection(detached, name, full) })
	return nil
}

// CancelRefresh stops a reflection's running refresh or first build.
func (s *Service) CancelRefresh(ctx context.Context, name string) error {
	if err := RequireAdmin(ctx); err != nil || s.refresher.Cancel(name) {
		return err
	}
	if _, err := s.Registry.Current().Reflection(name); err != nil {
		return err
	}
	return fault.Errorf(fault.Conflict, "the reflection %q is not being refreshed", name)
}

// DropReflection removes a reflection and its storage.
func (s *Service) DropReflection(ctx context.Context, name string) error {
	return s.administerCommand(ctx, "DROP REFLECTION "+plan.QuoteName(name), dropReflection{name: name})
}

// PutView creates or replaces the view with a name as SQL spells it.
func (s *Service) PutView(ctx context.Context, name, sql string, materialized bool) error {
	path, err := parsePath(name, "namespace.view")
	if err != nil {
		return err
	}
	query, err := queryText(sql)
	if err == nil {
		created := createView{creation: creation{replace: true}, path: path, query: query, materialized: materialized}
		err = s.administerCommand(ctx, created.statement(), created)
	}
	return locate(err, sql)
}

// DropView removes a view, and the reflection that materializes it.
func (s *Service) DropView(ctx context.Context, name string) error {
	path, err := parsePath(name, "namespace.view")
	if err != nil {
		return err
	}
	return s.administerCommand(ctx, "DROP VIEW "+quotePath(path), dropView{path: path})
}
