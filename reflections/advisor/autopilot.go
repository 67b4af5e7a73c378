package advisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/reflections"
)

// What keeps the autopilot calm. It asks more before it creates than before it
// keeps, gives each reflection time, and does not soon undo a retirement.
const (
	defaultPilotBytes = 1_000_000_000
	pilotLeastRuns    = 5
	// pilotMargin is how many times its refresh cost a new reflection must save.
	pilotMargin     = 2
	createdPerRound = 3
	probation       = day
	restPeriod      = 7 * day
	keptDecisions   = 500
)

// logbook is the autopilot's stored state.
type logbook struct {
	AutopilotSettings
	// Charges are the reflections that it made, by ID.
	Charges map[string]charge `json:"charges"`
	// Resting holds, until a time, the patterns for which it makes nothing.
	Resting   map[string]time.Time `json:"resting"`
	Decisions []Decision           `json:"decisions"`
}

// charge is a reflection as the autopilot made it, and the patterns that it was for.
type charge struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings"`
	Patterns []string          `json:"patterns"`
	Created  time.Time         `json:"created"`
}

type pilot struct {
	wake chan struct{}
	// steering is held for a round, and mu only to read or change the logbook.
	steering, mu sync.Mutex
	logbook      logbook
}

func (a *Advisor) openPilot(ctx context.Context) error {
	a.pilot.wake = make(chan struct{}, 1)
	a.pilot.logbook = logbook{AutopilotSettings{BudgetBytes: defaultPilotBytes}, map[string]charge{}, map[string]time.Time{}, nil}
	a.Store.Follow(a.readLogbook, store.Autopilot)
	return a.readLogbook(ctx)
}

func (a *Advisor) readLogbook(ctx context.Context) error {
	a.pilot.mu.Lock()
	defer a.pilot.mu.Unlock()
	stored, err := store.All[logbook](ctx, a.Store, store.Autopilot)
	if len(stored) > 0 {
		a.pilot.logbook = stored[0]
	}
	return err
}

// read returns the logbook, whose maps and slices are never changed in place.
func (p *pilot) read() logbook {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logbook
}

func (a *Advisor) editLogbook(ctx context.Context, edit func(*logbook)) error {
	_, release, err := a.planner.Registry.Lease(context.WithoutCancel(ctx), "edit", "logbook", true)
	if err != nil {
		return err
	}
	defer release()
	a.pilot.mu.Lock()
	defer a.pilot.mu.Unlock()
	book := a.pilot.logbook
	book.Charges, book.Resting = maps.Clone(book.Charges), maps.Clone(book.Resting)
	maps.DeleteFunc(book.Resting, func(_ string, until time.Time) bool { return until.Before(a.Clock.Now()) })
	edit(&book)
	err = a.Store.Put(context.WithoutCancel(ctx), store.Autopilot, "logbook", book)
	if err == nil {
		a.pilot.logbook = book
	}
	return err
}

// owns reports whether a reflection is still just as the autopilot made it.
func (p *pilot) owns(r *reflections.Reflection) bool {
	c, ok := p.read().Charges[r.ID]
	return ok && !r.Disabled && maps.Equal(c.Settings, r.Settings)
}

// Autopilot returns the settings and the log.
func (a *Advisor) Autopilot(ctx context.Context) *Autopilot {
	book := a.pilot.read()
	state := &Autopilot{AutopilotSettings: book.AutopilotSettings, Reflections: []string{}, Decisions: append([]Decision{}, book.Decisions...)}
	slices.Reverse(state.Decisions)
	for _, r := range a.planner.Registry.Current().Reflections() {
		if a.pilot.owns(r) {
			state.Reflections, state.UsedBytes = append(state.Reflections, r.Name), state.UsedBytes+storedBytes(ctx, r)
		}
	}
	return state
}

// SetAutopilot changes the settings, and starts a round. Switching it off keeps its reflections.
func (a *Advisor) SetAutopilot(ctx context.Context, settings AutopilotSettings) error {
	if settings.BudgetBytes <= 0 {
		return fault.Errorf(fault.InvalidInput, "the autopilot's budget must be more than 0 bytes")
	}
	if err := a.editLogbook(ctx, func(book *logbook) { book.AutopilotSettings = settings }); err != nil {
		return err
	}
	select {
	case a.pilot.wake <- struct{}{}:
	default:
	}
	return nil
}

// decide logs a decision. Unless it is a creation, the reflection is no longer
// in the autopilot's charge, and its patterns rest.
func (a *Advisor) decide(ctx context.Context, action Action, id string, c charge, reason string) error {
	now := a.Clock.Now().UTC()
	a.planner.Log.Info("autopilot", "action", action, "reflection", c.Name, "reason", reason)
	return a.editLogbook(ctx, func(book *logbook) {
		book.Decisions = latest(book.Decisions, Decision{now, action, c.Name, reason}, keptDecisions)
		if action == Created {
			book.Charges[id] = c
			return
		}
		delete(book.Charges, id)
		for _, key := range c.Patterns {
			book.Resting[key] = now.Add(restPeriod)
		}
	})
}

// Steer runs one round of the autopilot, if it is switched on.
func (a *Advisor) Steer(ctx context.Context) error {
	a.pilot.steering.Lock()
	defer a.pilot.steering.Unlock()
	ctx, release, err := a.planner.Registry.Lease(ctx, "steer", "autopilot", true)
	if err != nil {
		return err
	}
	defer release()
	for _, step := range []func(context.Context) error{a.release, a.retire, a.create, a.retire} {
		if !a.pilot.read().Enabled {
			return nil
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// release lets go of the reflections that a user has changed, replaced or dropped.
func (a *Advisor) release(ctx context.Context) error {
	for id, c := range a.pilot.read().Charges {
		r, err := a.planner.Registry.Current().Reflection(c.Name)
		reason := "A user changed it, so it is theirs now."
		if err != nil {
			reason = "A user dropped it. Its queries get no new reflection for a week."
		} else if r.ID == id && a.pilot.owns(r) {
			continue
		}
		if err := a.decide(ctx, Released, id, c, reason); err != nil {
			return err
		}
	}
	return nil
}

// retire drops those that the ledger flags, and then the least useful until the rest fit the budget.
func (a *Advisor) retire(ctx context.Context) error {
	ledger, err := a.Ledger(ctx, DefaultWindow, "")
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(ledger.Reflections, func(account Account) bool { return !account.Autopilot })
	slices.SortStableFunc(own, func(x, y Account) int {
		return cmp.Compare(x.SavedMS/float64(x.Bytes+1), y.SavedMS/float64(y.Bytes+1))
	})
	for _, account := range own {
		r, err := a.planner.Registry.Current().Reflection(account.Name)
		if err != nil || !a.pilot.owns(r) {
			continue
		}
		c, state := a.pilot.read().Charges[r.ID], a.Autopilot(ctx)
		reason := reasonToRetire(account, a.Clock.Since(c.Created))
		if reason == "" && state.UsedBytes > state.BudgetBytes {
			reason = fmt.Sprintf("The autopilot's reflections take %s of a budget of %s, and this one saves the least for its size.",
				humanize.Bytes(uint64(state.UsedBytes)), humanize.Bytes(uint64(state.BudgetBytes)))
		}
		if reason == "" {
			continue
		}
		if err := a.Refresher.Drop(ctx, r.Name); err != nil {
			return err
		}
		if err := a.decide(ctx, Retired, r.ID, c, reason); err != nil {
			return err
		}
	}
	return nil
}

func reasonToRetire(account Account, age time.Duration) string {
	for _, flag := range account.Flags {
		// A weekly report needs a week to show that it is still wanted.
		if age >= DefaultWindow || age >= probation && flag.Kind != Unused {
			return flag.Reason
		}
	}
	return ""
}

// create builds the best of the recommendations that fit in what is left of the budget.
func (a *Advisor) create(ctx context.Context) error {
	state := a.Autopilot(ctx)
	if state.UsedBytes >= state.BudgetBytes {
		return nil
	}
	// Estimates are good to a factor of two at worst, and tables grow.
	room := Budget{Bytes: max((state.BudgetBytes-state.UsedBytes)*3/4, 1)}
	advice, err := a.advise(ctx, func(session *planner.Session) (workload, error) {
		w, err := a.history(session)
		book := a.pilot.read()
		// A user may have dropped one since this round began.
		var dropped []string
		for _, c := range book.Charges {
			if _, err := session.Set.Reflection(c.Name); err != nil {
				dropped = append(dropped, c.Patterns...)
			}
		}
		w.patterns = slices.DeleteFunc(w.patterns, func(p *pattern) bool {
			return book.Resting[p.Key].After(a.Clock.Now()) || slices.Contains(dropped, p.Key)
		})
		return w, err
	}, policy{budget: room, leastRuns: pilotLeastRuns})
	if err != nil {
		return err
	}
	worthy := slices.DeleteFunc(advice.Recommendations, func(r Recommendation) bool {
		return r.Runs < pilotLeastRuns || r.SavedMS < pilotMargin*r.RefreshMS
	})
	for _, r := range worthy[:min(len(worthy), createdPerRound)] {
		if !a.pilot.read().Enabled {
			break
		}
		if err := a.build(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (a *Advisor) build(ctx context.Context, r Recommendation) error {
	c := charge{Name: r.Name, Settings: r.definition.Settings, Created: a.Clock.Now()}
	for _, helped := range r.Queries {
		c.Patterns = append(c.Patterns, helped.pattern.Key)
	}
	_, failure := a.Refresher.Create(ctx, r.definition, false, true)
	// A large build is on record before it is done, and resumes after a failure.
	made, err := a.planner.Registry.Current().Reflection(r.Name)
	if err == nil && made.SQL == r.definition.SQL && !fault.Is(failure, fault.AlreadyExists) {
		return a.decide(ctx, Created, made.ID, c, fmt.Sprintf("It serves %s, which would have saved about %s for %s of refreshes. %s",
			english.Plural(int(r.Runs), "recent query", "recent queries"), FormatMS(r.SavedMS), FormatMS(r.RefreshMS), r.Reason))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.decide(ctx, Failed, "", c, fmt.Sprintf("It could not be built: %v. Its queries get no new reflection for a week.", cmp.Or(failure, err)))
}
