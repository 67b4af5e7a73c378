package planner

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/reflections"
)

// Scope is the namespaces that a session is limited to, with those inside them.
// The nil Scope has no limit.
//
// A limited session pins no table outside its scope, and its Set has no view or
// reflection that names one. Whatever is built on a session is therefore
// limited without knowing it.
type Scope struct {
	// Namespaces are spelled as their catalogs spell them.
	Namespaces []catalog.Name
	key        string
	visible    atomic.Pointer[visibleSet]
}

// NewScope returns the scope of some namespaces.
func NewScope(namespaces []catalog.Name) *Scope {
	return &Scope{Namespaces: namespaces, key: fmt.Sprintf("%#v", namespaces)}
}

// Key is the same only for scopes that allow the same.
func (s *Scope) Key() string {
	if s == nil {
		return ""
	}
	return s.key
}

// HasCatalog reports whether any of a catalog is in the scope.
func (s *Scope) HasCatalog(name string) bool {
	return s == nil || slices.ContainsFunc(s.Namespaces, func(n catalog.Name) bool { return n.Catalog == name })
}

func (s *Scope) holds(name catalog.Name, same func(a, b string) bool) bool {
	return slices.ContainsFunc(s.Namespaces, func(n catalog.Name) bool {
		levels := len(n.Namespace)
		return n.Catalog == name.Catalog && levels <= len(name.Namespace) && slices.EqualFunc(n.Namespace, name.Namespace[:levels], same)
	})
}

type scopeKey struct{}

// WithScope limits the sessions that are made from the context.
func WithScope(ctx context.Context, scope *Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// Allows reports whether a table, view or namespace, spelled as its catalog
// spells it, is in the session's scope. Storage tables are in no scope.
func (s *Session) Allows(name catalog.Name) bool {
	return s.Scope == nil || s.Scope.holds(name, func(a, b string) bool { return a == b }) && !s.Lake.HoldsReflections(name)
}

// loadTable asks the catalog for a table. One outside the scope is refused
// before that, so the answer is the same whether or not it exists.
func (s *Session) loadTable(path []string) (*catalog.Table, error) {
	if s.Scope == nil {
		return s.Lake.Table(s.ctx, path, s.maxStaleness)
	}
	written, err := s.Lake.AsWritten(path)
	if err != nil {
		return nil, err
	}
	if s.Scope.holds(written, strings.EqualFold) && !s.Lake.HoldsReflections(written) {
		// A catalog may have two namespaces that differ only in case.
		if table, err := s.Lake.Table(s.ctx, path, s.maxStaleness); err != nil || s.Allows(table.Name()) {
			return table, err
		}
	}
	return nil, fault.Errorf(fault.Forbidden, "%s is outside this token's namespaces", strings.Join(path, "."))
}

// viewError keeps from a limited session the names that a view's query holds.
func (s *Session) viewError(view string, err error) error {
	if s.Scope != nil && (fault.Is(err, fault.Forbidden) || fault.Is(err, fault.NotFound)) {
		return fault.Errorf(fault.Forbidden, "the view %s reads something that is not in this token's namespaces", view)
	}
	return fmt.Errorf("in the view %s: %w", view, err)
}

// visibleSet is what a scope may know of one Set.
type visibleSet struct {
	whole, part *reflections.Set
	// retry is set if a catalog could not say where some reflection's tables are.
	retry time.Time
}

const retryVisibility = 5 * time.Second

// limit applies the context's scope to a new session.
func (s *Session) limit() {
	if s.Scope, _ = s.ctx.Value(scopeKey{}).(*Scope); s.Scope == nil {
		return
	}
	known := s.Scope.visible.Load()
	if known == nil || known.whole != s.Set || !known.retry.IsZero() && s.Now.After(known.retry) {
		known = s.findVisible()
		s.Scope.visible.Store(known)
	}
	s.Set = known.part
}

// findVisible keeps the reflections whose definitions the scope could run itself.
func (s *Session) findVisible() *visibleSet {
	visible := &visibleSet{whole: s.Set}
	inScope := func(view reflections.View) bool { return s.Allows(reflections.NameOf(view.Name)) }
	// Only names matter here, so any version of a table will do.
	trial := s.Session(WithScope(context.WithoutCancel(s.ctx), nil), math.MaxInt64)
	defer trial.Close()
	trial.Scope, trial.Set = s.Scope, s.Set.Subset(inScope, func(*reflections.Reflection) bool { return false })
	visible.part = s.Set.Subset(inScope, func(r *reflections.Reflection) bool {
		if r.Version != nil && slices.ContainsFunc(r.Version.Sources, func(source reflections.SourceState) bool { return !s.Allows(source.Table()) }) {
			return false
		}
		_, err := trial.resolveDefinition(r, &Bound{})
		if fault.IsOutage(err) {
			visible.retry = time.Now().Add(retryVisibility)
		}
		return err == nil
	})
	return visible
}

// ListNamespaces lists a catalog's namespaces that the session may read, without
// the one that stores reflections.
func (s *Session) ListNamespaces(catalogName string) ([]catalog.Name, error) {
	if !s.Scope.HasCatalog(catalogName) {
		return nil, nil
	}
	namespaces, err := s.Lake.ListNamespaces(s.ctx, catalogName)
	return slices.DeleteFunc(namespaces, func(n catalog.Name) bool { return s.Lake.HoldsReflections(n) || !s.Allows(n) }), err
}

// IsSystem reports whether a namespace is that of system tables.
func IsSystem(namespace ...string) bool {
	return len(namespace) == 1 && (syntax.SameName(namespace[0], "sys") || syntax.SameName(namespace[0], "information_schema"))
}
