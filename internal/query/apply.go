package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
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
	text  *syntax.Text
	where string
	// depth is how deeply views nest within a view.
	depth int
}

// applier compares declarations with what exists.
type applier struct {
	*Service
	// session sees the views as they will be, and before as they are.
	session, before *planner.Session
	// declared has where each object was declared, by kind and key.
	declared map[string]string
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
	if err := a.arrange(declarations, prune); err != nil {
		return nil, err
	}
	var steps []Step
	for _, d := range declarations {
		step, err := a.step(d)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.where, err)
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
			d := &declaration{text: text, where: fmt.Sprintf("%s, statement %d", script.Name, i+1)}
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
func (a *applier) arrange(declarations []*declaration, prune bool) error {
	if prune {
		a.session.Set = a.session.Set.Subset(func(reflections.View) bool { return false }, func(*reflections.Reflection) bool { return true })
	}
	views := map[*declaration]reflections.View{}
	for _, d := range declarations {
		if c, ok := d.command.(createView); ok {
			name, err := a.userName(a.session.Context(), c.path)
			if err != nil {
				return fmt.Errorf("%s: %w", d.where, err)
			}
			views[d] = reflections.View{Name: name.Parts(), SQL: c.query, Columns: c.columns}
			a.session.Set = a.session.Set.WithView(views[d])
		}
	}
	for d, view := range views {
		// What is wrong with a view is said when its turn comes.
		if text, err := syntax.Lex(view.SQL); err == nil {
			if source, err := a.session.Resolve(text); err == nil {
				d.depth = viewDepth(source)
			}
		}
	}
	slices.SortStableFunc(declarations, func(a, b *declaration) int { return cmp.Or(a.rank()-b.rank(), a.depth-b.depth) })
	return nil
}

func viewDepth(source *plan.Source) (depth int) {
	for _, ref := range source.Refs {
		if ref.View != nil {
			depth = max(depth, 1+viewDepth(ref.View))
		}
	}
	return depth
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
	_, exists, err := a.Lake.ResolveNamespace(a.session.Context(), c.path)
	step := Step{Action: "unchanged", Kind: "schema", Name: strings.Join(c.path, ".")}
	if !exists {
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
	step.SQL = "CREATE OR REPLACE " + strings.ToUpper(step.Kind) + " " + quotePath(view.Name)
	if c.columns != nil {
		step.SQL += " (" + strings.Join(quoteNames(c.columns), ", ") + ")"
	}
	step.SQL += withSettings(c.settings) + " AS " + c.query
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
		_, _, err = a.refresher.Define(a.session, definition)
	}
	if err != nil {
		return Step{}, err
	}
	step := Step{Action: "create", Kind: "reflection", Name: c.name,
		SQL: "CREATE OR REPLACE REFLECTION " + plan.QuoteName(c.name) + withSettings(c.settings) + " AS " + c.query}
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
	} else if changed := changedSettings(old.Settings, definition.Settings); len(changed) > 0 {
		step.Action, step.SQL = "alter", "ALTER REFLECTION "+plan.QuoteName(c.name)+" SET "+settingList(changed)
	} else {
		step.Action, step.SQL = "unchanged", ""
	}
	return step, nil
}

// defaultSettings has the options whose default is not the empty string.
var defaultSettings = map[string]string{"refresh": "on change", "max_staleness": "0s", "multi_table": "full"}

// changedSettings returns what to set so that old comes to mean wanted.
func changedSettings(old, wanted map[string]string) map[string]string {
	changed := map[string]string{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(wanted)) {
		if value := cmp.Or(wanted[name], defaultSettings[name]); value != cmp.Or(old[name], defaultSettings[name]) {
			changed[name] = value
		}
	}
	return changed
}

func withSettings(settings map[string]string) string {
	if len(settings) == 0 {
		return ""
	}
	return " WITH " + settingList(settings)
}

func settingList(settings map[string]string) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		list = append(list, name+" = "+plan.QuoteText(settings[name]))
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func quoteNames(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = plan.QuoteName(name)
	}
	return quoted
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
