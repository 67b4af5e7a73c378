package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/scheduler/follow"
)

// Script is a file of statements that create views and reflections.
type Script struct {
	Name string `json:"name" doc:"Names the script in errors."`
	SQL  string `json:"sql"`
}

// Step is what brings one object in line with the scripts.
type Step struct {
	Action string `json:"action" enum:"create,replace,alter,drop,unchanged,unlisted" doc:"An unlisted object is in no script, and stays."`
	Kind   string `json:"kind" enum:"schema,view,materialized view,reflection"`
	Name   string `json:"name"`
	SQL    string `json:"sql,omitempty" doc:"The statement to run, if there is anything to do."`
}

// declaration is one statement of the scripts.
type declaration struct {
	command
	where string
	// makes are the view and the published table that it creates, and reads the names in its query.
	makes, reads [][]string
}

// applier compares declarations with what exists.
type applier struct {
	*Service
	// session sees the views as they will be, and before as they are.
	session, before *planner.Session
	// declared has where each object was declared, by kind and key.
	declared map[string]string
	// newSchemas are those that are yet to be created.
	newSchemas []catalog.Name
}

// PlanApply returns the steps, in a working order, that make the views and
// reflections those of the scripts. It checks them all, and changes nothing.
// With prune, what the scripts do not name is dropped.
func (s *Service) PlanApply(ctx context.Context, scripts []Script, prune bool) ([]Step, error) {
	if err := RequireAdmin(ctx); err != nil {
		return nil, err
	}
	declarations, err := readDeclarations(scripts)
	if err != nil {
		return nil, err
	}
	a := &applier{Service: s, session: s.Session(ctx, 0), before: s.Session(ctx, 0), declared: map[string]string{}}
	defer a.session.Close()
	defer a.before.Close()
	if declarations, err = a.arrange(declarations, prune); err != nil {
		return nil, err
	}
	var steps []Step
	for _, d := range declarations {
		step, err := a.step(d)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.where, a.blamePrune(d, err))
		}
		steps = append(steps, step)
	}
	return append(steps, a.leftovers(prune)...), nil
}

func readDeclarations(scripts []Script) (all []*declaration, err error) {
	for _, script := range scripts {
		texts, err := syntax.LexScript(script.SQL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", script.Name, err)
		}
		for i, text := range texts {
			d := &declaration{where: fmt.Sprintf("%s, statement %d", script.Name, i+1)}
			if d.command, err = parseCommand(text); err != nil {
				return nil, fmt.Errorf("%s: %w", d.where, err)
			}
			if d.rank() < 0 {
				return nil, fault.Errorf(fault.InvalidInput, "%s: only statements that create a schema, a view or a reflection can be applied, not %.40q",
					d.where, text.Slice(0, min(len(text.Tokens), 2)))
			}
			all = append(all, d)
		}
	}
	if all == nil {
		return nil, fault.Errorf(fault.InvalidInput, "there is no statement to apply")
	}
	return all, nil
}

// rank orders the kinds of declaration, and is negative for any other statement.
func (d *declaration) rank() int {
	switch d.command.(type) {
	case createSchema:
		return 0
	case createView:
		return 1
	case createReflection, datasetReflection:
		return 2
	}
	return -1
}

// arrange shows the session the views as they will be, and puts each
// declaration after those that it needs.
func (a *applier) arrange(declarations []*declaration, prune bool) (ordered []*declaration, _ error) {
	if prune {
		a.session.Set = a.session.Set.Subset(func(reflections.View) bool { return false }, func(*reflections.Reflection) bool { return true })
	}
	for _, d := range declarations {
		if err := a.survey(d); err != nil {
			return nil, fmt.Errorf("%s: %w", d.where, err)
		}
	}
	slices.SortStableFunc(declarations, func(a, b *declaration) int { return a.rank() - b.rank() })
	seen := map[*declaration]bool{}
	var place func(*declaration)
	place = func(d *declaration) {
		if seen[d] {
			return
		}
		seen[d] = true
		for _, other := range declarations {
			if slices.ContainsFunc(other.makes, d.names) {
				place(other)
			}
		}
		ordered = append(ordered, d)
	}
	for _, d := range declarations {
		place(d)
	}
	return ordered, nil
}

// survey notes what a declaration makes and reads. What is wrong with its query is said when its turn comes.
func (a *applier) survey(d *declaration) error {
	var query string
	var settings map[string]string
	switch c := d.command.(type) {
	case createView:
		name, err := a.userName(a.session.Context(), c.path)
		if err != nil {
			return err
		}
		a.session.Set = a.session.Set.WithView(reflections.View{Name: name.Parts(), SQL: c.query, Columns: c.columns})
		d.makes, query, settings = [][]string{name.Parts()}, c.query, c.settings
	case createReflection:
		query, settings = c.query, c.settings
	case datasetReflection:
		d.reads = [][]string{c.dataset}
	}
	if options, err := reflections.ParseOptions(map[string]string{"publish": settings["publish"]}); err == nil && options.Publish != nil {
		d.makes = append(d.makes, options.Publish)
	}
	if statement, err := a.session.ParseSQL(a.session.Context(), query); err == nil {
		for _, use := range statement.Tables {
			d.reads = append(d.reads, use.Path)
		}
	}
	return nil
}

// names reports whether the declaration's query may mean a view or table.
func (d *declaration) names(name []string) bool {
	return slices.ContainsFunc(d.reads, func(path []string) bool { return syntax.Qualifies(path, name) })
}

// blamePrune explains a name that is missing only because pruning would drop it.
func (a *applier) blamePrune(d *declaration, err error) error {
	for _, view := range a.before.Set.Views() {
		if _, stays := a.session.Set.View(view.Name...); !stays && d.names(view.Name) && fault.Is(err, fault.NotFound) {
			return fault.Errorf(fault.InvalidInput, "it reads the view %s, which pruning would drop; add that view to the files",
				planner.DisplayName(reflections.NameOf(view.Name)))
		}
	}
	return err
}

// check defines a reflection, and shows the session the table that it will publish.
func (a *applier) check(d *declaration, definition reflections.Definition) error {
	ctx := a.session.Context()
	options, err := reflections.ParseOptions(definition.Settings)
	if err != nil {
		return err
	} else if options.Publish == nil {
		_, _, err = a.refresher.Define(a.session, definition)
		return err
	}
	name, err := a.Lake.Resolve(ctx, options.Publish)
	if err == nil {
		err = a.declare(d, "table", name.Parts()...)
	}
	if err != nil {
		return err
	}
	// A namespace that does not exist yet cannot hold even a draft, nor a table to be overwritten.
	at := name
	if slices.ContainsFunc(a.newSchemas, func(schema catalog.Name) bool {
		return reflections.Key(schema.Parts()...) == reflections.Key(append([]string{name.Catalog}, name.Namespace...)...)
	}) {
		at, definition.Settings = a.Lake.ReflectionName(name, reflections.NewID()), maps.Clone(definition.Settings)
		delete(definition.Settings, "publish")
	}
	_, bound, err := a.refresher.Define(a.session, definition)
	if err != nil {
		return err
	}
	draft, err := follow.Draft(a.session, bound, at)
	if err == nil {
		a.session.Assume(name, draft)
	}
	return err
}

func (a *applier) declare(d *declaration, kind string, path ...string) error {
	key := kind + reflections.Key(path...)
	if earlier, repeated := a.declared[key]; repeated {
		return fault.Errorf(fault.InvalidInput, "the %s %s is also created by %s", kind, path[len(path)-1], earlier)
	}
	a.declared[key] = d.where
	return nil
}

func (a *applier) step(d *declaration) (Step, error) {
	switch c := d.command.(type) {
	case createSchema:
		return a.schemaStep(c)
	case createView:
		return a.viewStep(d, c)
	case datasetReflection:
		spelled, err := c.spelledOut(a.session)
		if err != nil {
			return Step{}, err
		}
		return a.reflectionStep(d, spelled)
	}
	return a.reflectionStep(d, d.command.(createReflection))
}

func (a *applier) schemaStep(c createSchema) (Step, error) {
	name, exists, err := a.Lake.ResolveNamespace(a.session.Context(), c.path)
	step := Step{Action: "unchanged", Kind: "schema", Name: strings.Join(c.path, ".")}
	if !exists {
		a.newSchemas = append(a.newSchemas, name)
		step.Action, step.SQL = "create", "CREATE SCHEMA IF NOT EXISTS "+quotePath(c.path)
	}
	return step, err
}

func viewKind(view reflections.View) string {
	if view.Reflection != "" {
		return "materialized view"
	}
	return "view"
}

func (a *applier) viewStep(d *declaration, c createView) (Step, error) {
	c.replace = true
	view, err := c.check(a.session, a.Service)
	if err == nil {
		err = a.declare(d, "view", view.Name...)
	}
	if err != nil {
		return Step{}, err
	}
	step := Step{Action: "unchanged"}
	if c.materialized {
		if step, err = a.reflectionStep(d, c.reflection(view, true)); err != nil {
			return Step{}, err
		}
	}
	step.Kind, step.Name = viewKind(view), planner.DisplayName(reflections.NameOf(view.Name))
	old, exists := a.before.Set.View(view.Name...)
	if exists && step.Action != "create" && step.Action != "replace" && a.sameView(old, view) {
		return step, nil
	}
	if step.Action = "create"; exists {
		step.Action = "replace"
	}
	c.path = view.Name
	step.SQL = c.statement()
	return step, nil
}

// sameView takes no notice of layout, comments or letter case, unless the case reaches a column's name.
func (a *applier) sameView(old, view reflections.View) bool {
	if viewKind(old) != viewKind(view) || !sameQuery(old.Query(), view.Query()) {
		return false
	}
	was, err := a.session.DescribeView(old)
	is, _ := a.session.DescribeView(view)
	return err == nil && slices.Equal(was, is)
}

func sameQuery(a, b string) bool {
	first, err := syntax.Lex(a)
	if err != nil {
		return false
	}
	second, err := syntax.Lex(b)
	return err == nil && first.Canonical().SQL == second.Canonical().SQL
}

func (a *applier) reflectionStep(d *declaration, c createReflection) (Step, error) {
	definition, _, err := c.definition()
	if err == nil {
		err = a.declare(d, "reflection", c.name)
	}
	if err == nil {
		err = a.check(d, definition)
	}
	if err != nil {
		return Step{}, err
	}
	c.replace = true
	step := Step{Action: "create", Kind: "reflection", Name: c.name, SQL: c.statement()}
	old, missing := a.before.Set.Reflection(c.name)
	if missing != nil {
		return step, nil //nolint:nilerr // One that is not there is created.
	}
	// The same text is defined anew if a table or view has changed from under it.
	// Under its own ID, a binding to views that do not exist yet would be cached.
	probe := *old
	probe.ID = reflections.NewID()
	if _, invalid := a.session.BindDefinition(&probe); invalid != nil || !sameQuery(old.SQL, c.query) {
		step.Action = "replace"
	} else if changed := reflections.ChangedSettings(old.Settings, definition.Settings); len(changed) > 0 {
		step.Action, step.SQL = "alter", "ALTER REFLECTION "+plan.QuoteName(c.name)+" SET "+reflections.SettingList(changed)
	} else {
		step.Action, step.SQL = "unchanged", ""
	}
	return step, nil
}

// leftovers returns a step for each object that the scripts do not name, but for
// the reflections that the autopilot manages.
func (a *applier) leftovers(prune bool) (steps []Step) {
	add := func(kind, name, drop string) {
		step := Step{Action: "unlisted", Kind: kind, Name: name}
		if prune {
			step.Action, step.SQL = "drop", drop
		}
		steps = append(steps, step)
	}
	views, managed := a.before.Set.Views(), a.Advisor.Autopilot(a.before.Context()).Reflections
	for _, r := range a.before.Set.Reflections() {
		ofView := slices.ContainsFunc(views, func(v reflections.View) bool { return v.Reflection == r.Name })
		if !ofView && !slices.Contains(managed, r.Name) && a.declared["reflection"+reflections.Key(r.Name)] == "" {
			add("reflection", r.Name, "DROP REFLECTION IF EXISTS "+plan.QuoteName(r.Name))
		}
	}
	for _, view := range views {
		if a.declared["view"+reflections.Key(view.Name...)] == "" {
			add(viewKind(view), planner.DisplayName(reflections.NameOf(view.Name)), "DROP VIEW IF EXISTS "+quotePath(view.Name))
		}
	}
	return steps
}
