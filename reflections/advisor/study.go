package advisor

import (
	"cmp"
	"slices"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/memo"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/planner"
)

// maxStudied is how many patterns a study takes, the costliest first.
const maxStudied = 150

// workload is the queries to advise on.
type workload struct {
	patterns []*pattern
	since    time.Time
	// declared says that a user wrote the queries down, so that each is likely to come again.
	declared bool
}

// study is one analysis of a workload, at one snapshot of each table. Its scans
// and terms are shared by all queries, so that designs compare by address.
type study struct {
	*planner.Session
	workload
	subjects []*subject

	tables  map[string]*table
	owners  map[*plan.Column]*plan.Scan
	joins   []*join
	terms   []*term
	designs map[string]*design
	sizes   memo.Cache[string, planner.Size]
}

// table is an Iceberg table that the workload reads.
type table struct {
	*catalog.Table
	current *plan.Table
	files   *catalog.FileSet
	// scans has more than one for a table that is joined with itself.
	scans []*plan.Scan
	// fields are those that the workload uses.
	fields []plan.Field
}

// subject is one text of a pattern. It stands for its share of the pattern's runs.
type subject struct {
	*pattern
	sql   string
	root  *plan.Block
	share float64
	// baseMS is a run on the base tables, and scale how far off the model is about that.
	baseMS, scale float64
	demands       []demand
	// trust holds the designs that serve it, each with the chance that it will
	// serve the pattern's next literals too.
	trust    map[*design]float64
	outcomes map[string]outcome
	// helped says that a recommendation serves it.
	helped bool
}

func (s *subject) runs() float64 { return float64(s.pattern.runs()) * s.share }

// executions leaves out the runs that the result cache answered.
func (s *subject) executions() float64 { return float64(s.pattern.executions()) * s.share }

func bind(session *planner.Session, sql string) (*plan.Block, error) {
	text, err := syntax.Lex(sql)
	if err != nil {
		return nil, err
	}
	source, err := session.Resolve(text)
	if err != nil {
		return nil, err
	}
	root, _, err := session.Bind(source)
	return root, err
}

// newStudy binds a workload. Queries that no longer bind are left out.
func newStudy(session *planner.Session, w workload) (*study, error) {
	st := &study{
		Session: session, workload: w,
		tables: map[string]*table{}, owners: map[*plan.Column]*plan.Scan{}, designs: map[string]*design{},
	}
	cost := func(p *pattern) float64 { return float64(p.runs()) * max(p.measuredMS(), p.estimateMS, 1) }
	patterns := slices.SortedFunc(slices.Values(w.patterns), func(a, b *pattern) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), cmp.Compare(a.Key, b.Key))
	})
	for _, p := range patterns[:min(len(patterns), maxStudied)] {
		for _, sql := range p.Texts {
			if root, err := bind(session, sql); err == nil {
				st.addSubject(p, sql, root)
			}
		}
	}
	return st, session.Context().Err()
}

func (st *study) addSubject(p *pattern, sql string, root *plan.Block) {
	reads := false
	for scan, need := range plan.NeedsOf(root) {
		if t := st.tableOf(scan); t != nil {
			t.use(need.Used(scan.Table))
			reads = true
		}
	}
	if !reads {
		return
	}
	s := &subject{pattern: p, sql: sql, root: root, share: 1 / float64(len(p.Texts)), trust: map[*design]float64{}, outcomes: map[string]outcome{}}
	s.baseMS, s.scale = calibrate(st.Try(root, planner.Choice{None: true}), p.measuredMS())
	st.subjects = append(st.subjects, s)
}

// tableOf returns nil for what no reflection can stand for, such as an old snapshot.
func (st *study) tableOf(relation plan.Relation) *table {
	scan, ok := relation.(*plan.Scan)
	if !ok {
		return nil
	}
	if known := st.tables[scan.Table.ID]; known != nil {
		return known
	}
	iceberg, current := st.Followable(scan)
	if iceberg == nil {
		return nil
	}
	files, err := st.Files(current)
	if err != nil {
		return nil
	}
	st.tables[current.ID] = &table{Table: iceberg, current: current, files: files}
	return st.tables[current.ID]
}

func (t *table) use(fields []plan.Field) {
	t.fields = slices.DeleteFunc(slices.Clone(t.current.Fields), func(f plan.Field) bool {
		same := func(other plan.Field) bool { return other.ID == f.ID }
		return !slices.ContainsFunc(t.fields, same) && !slices.ContainsFunc(fields, same)
	})
}

// scanOf returns the study's own nth scan of a table.
func (st *study) scanOf(t *table, n int) *plan.Scan {
	for len(t.scans) <= n {
		scan := plan.NewScan(t.current)
		for _, column := range scan.Cols {
			st.owners[column] = scan
		}
		t.scans = append(t.scans, scan)
	}
	return t.scans[n]
}

func (st *study) rowsOf(relation plan.Relation) int64 { return st.tableOf(relation).files.Rows() }

// sourceBytes is the size of the tables that the workload reads.
func (st *study) sourceBytes() (total int64) {
	for _, t := range st.tables {
		total += t.files.Bytes()
	}
	return total
}
