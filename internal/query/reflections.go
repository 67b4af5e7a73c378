package query

import (
	"context"
	"maps"
	"strconv"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
	"github.com/iceblink/iceblink/reflections"
	"github.com/iceblink/iceblink/refresh"
)

type createReflection struct {
	creation
	name, query string
	settings    map[string]string
}

// definition takes out wait, which is about this statement and not the reflection.
func (c createReflection) definition() (_ reflections.Definition, wait bool, err error) {
	settings := maps.Clone(c.settings)
	wait = true
	if value, ok := settings["wait"]; ok {
		if wait, err = strconv.ParseBool(value); err != nil {
			err = fault.Errorf(fault.InvalidQuery, "wait cannot be %q; write 'true' or 'false'", value)
		}
		delete(settings, "wait")
	}
	return reflections.Definition{Name: c.name, SQL: c.query, Settings: settings}, wait, err
}

// define checks the reflection without building it.
func (c createReflection) define(session *planner.Session, s *Service) (*reflections.Reflection, *planner.Bound, error) {
	definition, _, err := c.definition()
	if err != nil {
		return nil, nil, err
	}
	return s.refresher.Define(session, definition)
}

func (c createReflection) statement() string {
	verb := "CREATE"
	if c.replace {
		verb += " OR REPLACE"
	}
	return verb + " REFLECTION " + plan.QuoteName(c.name) + reflections.WithClause(c.settings) + " AS " + c.query
}

func (c createReflection) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	definition, wait, err := c.definition()
	if err != nil {
		return nil, err
	}
	record, err := s.refresher.Create(ctx, definition, c.replace, wait)
	if c.ifAbsent && fault.Is(err, fault.AlreadyExists) {
		return refreshReply(refresh.Record{Reflection: c.name, Mode: refresh.None, Reason: "it exists already"})
	} else if err != nil {
		return nil, err
	}
	return refreshReply(record)
}

type refreshReflection struct {
	name string
	full bool
}

func (c refreshReflection) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	record, err := s.refresher.Refresh(ctx, c.name, c.full)
	if err != nil {
		return nil, err
	}
	return refreshReply(record)
}

type dropReflection struct {
	ifExists bool
	name     string
}

func (c dropReflection) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	err := s.refresher.Drop(ctx, c.name)
	if c.ifExists && fault.Is(err, fault.NotFound) {
		return status("there is no such reflection"), nil
	}
	return status("dropped the reflection"), err
}

type alterReflection struct {
	name string
	// settings is nil for ENABLE and DISABLE.
	settings map[string]string
	// clear drops the settings that are not given.
	disable, clear bool
}

func (c alterReflection) run(ctx context.Context, s *Service, _ Request) (*planner.Virtual, error) {
	session := s.Session(ctx, 0)
	defer session.Close()
	r, err := session.Set.Reflection(c.name)
	if err != nil {
		return nil, err
	}
	edit := func(d *reflections.Definition) { d.Disabled = c.disable }
	if c.settings != nil {
		edit = func(d *reflections.Definition) {
			settings := map[string]string{}
			if !c.clear {
				maps.Copy(settings, d.Settings)
			}
			maps.Copy(settings, c.settings)
			d.Settings = settings
		}
		definition := r.Definition
		edit(&definition)
		altered, err := reflections.New(definition)
		if err != nil {
			return nil, err
		}
		// An invalid reflection can still be told to stop refreshing.
		if bound, err := session.BindDefinition(r); err == nil {
			if err := s.refresher.Check(session, altered, bound); err != nil {
				return nil, err
			}
		}
	}
	if err = s.Registry.Edit(ctx, r, edit); err == nil && c.settings["publish"] != "" {
		err = s.Scheduler.Follow(ctx, r)
	}
	return status("altered the reflection"), err
}
