package query

import (
	"context"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// parseTableName resolves the table of a load.
func (s *Service) parseTableName(ctx context.Context, table string) (catalog.Name, error) {
	if err := RequireAdmin(ctx); err != nil {
		return catalog.Name{}, err
	}
	path, err := parsePath(table, "namespace.table")
	if err != nil {
		return catalog.Name{}, err
	}
	return s.writableName(ctx, path)
}

// Columns returns the columns of NS.TABLE.
func (s *Service) Columns(ctx context.Context, table string) ([]plan.Field, error) {
	name, err := s.parseTableName(ctx, table)
	if err != nil {
		return nil, err
	}
	found, err := s.Lake.Table(ctx, name.Parts(), 0)
	if err != nil {
		return nil, err
	}
	return found.Current().Fields(), nil
}

// Load adds the rows of a trusted query to NS.TABLE in one commit, by column
// name. It creates the table and its namespace if need be.
func (s *Service) Load(ctx context.Context, table, query string) (int64, error) {
	name, err := s.parseTableName(ctx, table)
	if err != nil {
		return 0, err
	}
	fields, err := s.Engine.Describe(ctx, query)
	if err != nil {
		return 0, err
	}
	existing, err := s.Lake.Table(ctx, name.Parts(), 0)
	if fault.Is(err, fault.NotFound) {
		var rows int64
		if rows, err = s.loadNew(ctx, name, fields, query); !fault.Is(err, fault.AlreadyExists) {
			return rows, err
		}
		// Another load made the table first.
		existing, err = s.Lake.Table(ctx, name.Parts(), 0)
	}
	if err != nil {
		return 0, err
	}
	return s.appendRows(ctx, existing, plan.Names(fields), query)
}

func (s *Service) loadNew(ctx context.Context, name catalog.Name, fields []plan.Field, query string) (int64, error) {
	txn, err := s.Lake.CreateTable(ctx, name, fields, nil, nil)
	if fault.Is(err, fault.NotFound) {
		// A bad file must not leave a namespace behind, so it is read once first.
		if err := s.Engine.Exec(ctx, "SELECT max(hash(t)) FROM ("+query+") AS t"); err != nil {
			return 0, err
		}
		namespace := name.Parts()
		if err := s.Lake.CreateNamespace(ctx, namespace[:len(namespace)-1]); err != nil && !fault.Is(err, fault.AlreadyExists) {
			return 0, err
		}
		txn, err = s.Lake.CreateTable(ctx, name, fields, nil, nil)
	}
	if err != nil {
		return 0, err
	}
	defer s.ForgetNames()
	return s.writeRows(ctx, txn, query)
}
