package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/iceblink/iceblink/catalog/internal/backend"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
)

// newTableProperties keep old metadata files, one for each commit, from piling up.
var newTableProperties = map[string]string{
	table.MetadataDeleteAfterCommitEnabledKey: "true",
	table.MetadataPreviousVersionsMaxKey:      "20",
}

// CreateTable begins the transaction that creates a table. Nothing is visible
// until it commits. The fields' ids are ignored, and their types are stored as
// StoredType says. PartitionBy has terms such as "c", "day(ts)" and "bucket(8, c)".
// The namespace must exist, unless it is that of reflections.
func (l *Lake) CreateTable(ctx context.Context, name Name, fields []plan.Field, partitionBy []string, properties map[string]string) (*Txn, error) {
	return l.create(ctx, name, tableDefinition{fields, partitionBy, properties}, false)
}

// ReplaceTable is CreateTable, except that it gives a table which exists a new
// definition and new rows, in one commit. The table keeps its UUID and its
// history, and a column of the same name and type keeps its field id. One
// whose metadata is lost gives way to a new table, also in one commit.
func (l *Lake) ReplaceTable(ctx context.Context, name Name, fields []plan.Field, partitionBy []string, properties map[string]string) (*Txn, error) {
	return l.create(ctx, name, tableDefinition{fields, partitionBy, properties}, true)
}

type tableDefinition struct {
	fields      []plan.Field
	partitionBy []string
	properties  map[string]string
}

func (l *Lake) create(ctx context.Context, name Name, def tableDefinition, replace bool) (*Txn, error) {
	c, err := l.writableCatalog(name)
	if err != nil {
		return nil, err
	}
	existing, err := l.Table(ctx, name.Parts(), 0)
	lost := l.lost(ctx, name, err)
	switch {
	case lost != nil && replace:
		name = lost.name
	case err == nil && replace:
		x, err := existing.replace(def)
		return x, existing.fail(err)
	case err == nil:
		return nil, fault.Errorf(fault.AlreadyExists, "table %s already exists", existing.Name())
	case !fault.Is(err, fault.NotFound):
		return nil, err
	}
	x, err := l.stage(ctx, c, name, def)
	if err != nil {
		return nil, fmt.Errorf("create table %s: %w", name, err)
	}
	if lost != nil {
		x.base.version.Supersedes = lost.metadata
	}
	return x, nil
}

func (l *Lake) stage(ctx context.Context, c *source, name Name, def tableDefinition) (*Txn, error) {
	if err := checkNewName(name.Parts()[1:]); err != nil {
		return nil, err
	}
	schema, version, err := def.schema(nil, 0, 0)
	if err != nil {
		return nil, err
	}
	spec, err := def.spec(schema, nil, iceberg.PartitionDataIDStart-1)
	if err != nil {
		return nil, err
	}
	inside := append([]string{c.name}, name.Namespace...)
	namespace, exists, err := l.ResolveNamespace(ctx, inside)
	switch {
	case err != nil || exists:
	case !l.HoldsReflections(name):
		err = fault.Errorf(fault.NotFound, "namespace %s does not exist", namespace)
	default:
		if err = l.CreateNamespace(ctx, inside); fault.Is(err, fault.AlreadyExists) {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	properties := maps.Clone(newTableProperties)
	properties[table.PropertyFormatVersion] = strconv.Itoa(version)
	maps.Copy(properties, def.properties)
	name = Name{c.name, namespace.Namespace, name.Table}
	staged, err := c.Stage(ctx, name.id(), backend.Definition{Schema: schema, Spec: spec, Properties: properties})
	if err != nil {
		return nil, err
	}
	return newTable(&handle{lake: l, catalog: c, name: name}, staged).Begin(), nil
}

func (t *Table) replace(def tableDefinition) (*Txn, error) {
	schemaID := slices.Max(slices.Collect(maps.Keys(t.schemas()))) + 1
	schema, version, err := def.schema(t.Current().schema, schemaID, t.meta.LastColumnID())
	if err != nil {
		return nil, err
	}
	lastPartitionID := valueOr(t.meta.LastPartitionSpecID(), iceberg.PartitionDataIDStart-1)
	spec, err := def.spec(schema, t.meta.PartitionSpecs(), lastPartitionID)
	if err != nil {
		return nil, err
	}
	var updates []table.Update
	if version > t.FormatVersion() {
		updates = append(updates, table.NewUpgradeFormatVersionUpdate(version))
	}
	updates = append(updates,
		table.NewAddSchemaUpdate(schema), table.NewSetCurrentSchemaUpdate(-1),
		table.NewAddPartitionSpecUpdate(&spec, false), table.NewSetDefaultSpecUpdate(-1))
	if !t.meta.SortOrder().IsUnsorted() {
		updates = append(updates, table.NewAddSortOrderUpdate(&table.UnsortedSortOrder), table.NewSetDefaultSortOrderUpdate(-1))
	}
	redefined, err := table.UpdateTableMetadata(t.meta, updates, "")
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "replace the definition: %w", err)
	}
	x := t.Begin()
	x.shape = newTable(t.handle, &backend.Version{Metadata: redefined, Store: t.store})
	// The draft keeps the old properties, which say whose table is being replaced.
	if x.redefinition = updates; len(def.properties) > 0 {
		x.redefinition = append(x.redefinition, table.NewSetPropertiesUpdate(def.properties))
	}
	x.RemoveAll()
	return x, nil
}

// schema returns the definition's schema, and the format version that it needs.
// Columns that an old schema has keep their ids. Others are numbered after lastID.
func (def tableDefinition) schema(old *schema, schemaID, lastID int) (*iceberg.Schema, int, error) {
	if len(def.fields) == 0 {
		return nil, 0, fault.Errorf(fault.InvalidQuery, "a table needs a column")
	}
	fields := make([]iceberg.NestedField, len(def.fields))
	seen := map[string]bool{}
	for i, f := range def.fields {
		if f.Name == "" || seen[strings.ToLower(f.Name)] {
			return nil, 0, fault.Errorf(fault.InvalidQuery, "every column needs a name of its own: got %q", f.Name)
		}
		seen[strings.ToLower(f.Name)] = true
		stored, err := icebergType(string(f.Type))
		if err != nil {
			return nil, 0, fmt.Errorf("column %s: %w", f.Name, err)
		}
		fields[i] = iceberg.NestedField{Name: f.Name, Type: stored}
	}
	numberFields(fields, &lastID)
	version := 2
	for i, c := range newColumns(fields) {
		c.walk(func(member Column) {
			if member.Nesting == Primitive && strings.HasSuffix(string(member.Type), "_NS") {
				version = 3
			}
		})
		if old == nil {
			continue
		}
		if was := old.named(c.Name); was != nil && was.Type == c.Type {
			fields[i].ID, fields[i].Type = was.ID, was.source
		}
	}
	return iceberg.NewSchema(schemaID, fields...), version, nil
}

// numberFields assigns unique ids. The catalog may number a new table afresh.
func numberFields(fields []iceberg.NestedField, lastID *int) {
	for i := range fields {
		*lastID++
		fields[i].ID = *lastID
	}
	for _, f := range fields {
		switch t := f.Type.(type) {
		case *iceberg.StructType:
			numberFields(t.FieldList, lastID)
		case *iceberg.ListType:
			members := []iceberg.NestedField{{Type: t.Element}}
			numberFields(members, lastID)
			t.ElementID = members[0].ID
		case *iceberg.MapType:
			members := []iceberg.NestedField{{Type: t.KeyType}, {Type: t.ValueType}}
			numberFields(members, lastID)
			t.KeyID, t.ValueID = members[0].ID, members[1].ID
		}
	}
}

// spec returns the definition's partition spec. A field that an older spec has keeps its id.
func (def tableDefinition) spec(source *iceberg.Schema, older []iceberg.PartitionSpec, lastID int) (iceberg.PartitionSpec, error) {
	s := newSchema(source)
	var fields []iceberg.PartitionField
	decimals := 0
	for _, text := range def.partitionBy {
		term, err := s.term(text)
		if err != nil {
			return iceberg.PartitionSpec{}, fmt.Errorf("partition by %w", err)
		}
		// iceberg-go gives all decimals one Avro name, so it cannot write such a manifest.
		if _, isDecimal := term.transform.ResultType(term.Source().source).(iceberg.DecimalType); isDecimal {
			if decimals++; decimals > 1 {
				return iceberg.PartitionSpec{}, fault.Errorf(fault.Unsupported, "partition by %s: only one partition value can be a decimal", text)
			}
		}
		field := iceberg.PartitionField{SourceIDs: []int{term.Source().ID}, Name: term.Source().Name, Transform: term.transform}
		if term.Transform != "identity" {
			for field.Name += "_" + term.Transform; s.named(field.Name) != nil; {
				field.Name += "_"
			}
		}
		for _, spec := range older {
			for _, was := range spec.FieldsBySourceID(field.SourceID()) {
				if was.Transform.Equals(field.Transform) {
					field.FieldID = was.FieldID
				}
			}
		}
		if field.FieldID == 0 {
			lastID++
			field.FieldID = lastID
		}
		fields = append(fields, field)
	}
	return iceberg.NewPartitionSpec(fields...), nil
}
