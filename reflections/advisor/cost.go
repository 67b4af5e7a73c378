package advisor

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/planner"
)

// The model of time, in milliseconds. It has only to rank plans: wherever a run
// has been measured, calibrate fits the model to that.
const (
	floorMS       = 0.4
	openFilesMS   = 1.2
	fileValueMS   = 3e-6
	memoryValueMS = 1.5e-6
	writeValueMS  = 3e-5
	commitMS      = 20
	// What a row costs in a join and in a JSON function, counted in values read.
	joinValues, jsonValues = 3, 40
)

// storageMS is what holding bytes costs: a minute of query time for each
// gigabyte and day, about the ratio of cloud prices for the two.
func storageMS(bytes float64, held time.Duration) float64 {
	return bytes / 1e9 * held.Hours() / 24 * 60_000
}

// modelMS estimates a plan's time. Scale is how much slower than the model the
// query's base tables are. Some of that is the machine's doing, and so holds
// for reflections too.
func modelMS(trial planner.Trial, scale float64) float64 {
	extra := map[*plan.Scan]int{}
	plan.WalkRelations(trial.Plan, func(r plan.Relation) {
		b, ok := r.(*plan.Block)
		if !ok {
			return
		}
		var largest *plan.Scan
		relations := b.From.Relations()
		for _, relation := range relations {
			if scan, ok := relation.(*plan.Scan); ok && trial.Reads[scan].Rows >= trial.Reads[largest].Rows {
				largest = scan
			}
		}
		extra[largest] += joinValues*(len(relations)-1) + jsonValues*jsonCalls(b)
	})
	total := floorMS
	for _, scan := range plan.Scans(trial.Plan) {
		read := trial.Reads[scan]
		values := read.Rows * float64(read.Fields+1+extra[scan])
		ms := openFilesMS + values*fileValueMS
		if read.InMemory {
			ms = values * memoryValueMS
		}
		if read.Stored || read.InMemory {
			total += ms * math.Sqrt(max(scale, 1))
		} else {
			total += ms * scale
		}
	}
	return total
}

func jsonCalls(b *plan.Block) (count int) {
	exprs := append(b.Late(), b.Where...)
	if b.Group != nil {
		exprs = append(exprs, b.Group.Keys...)
	}
	for _, e := range exprs {
		plan.Walk(e, func(e plan.Expr) bool {
			if call, ok := e.(*plan.Call); ok && strings.HasPrefix(call.Op, "json_") {
				count++
			}
			return true
		})
	}
	return count
}

// noiseMS is the time below which a measurement says less than the model does.
const noiseMS = 3

// calibrate returns a query's time on the base tables, and the scale at which the model gives it.
func calibrate(base planner.Trial, measuredMS float64) (ms, scale float64) {
	model := modelMS(base, 1)
	if measuredMS == 0 {
		return model, 1
	}
	ms = max(measuredMS, min(model, noiseMS))
	return ms, (ms - floorMS) / (model - floorMS)
}

// readMS is the time of a query that reads all of a design.
func (st *study) readMS(d *design, fields int) float64 {
	values := d.size.Rows * float64(fields+1)
	if st.hypothesis(d) != nil && st.FitsMemory(d.shape, int64(d.size.Rows), nil) {
		return floorMS + values*memoryValueMS
	}
	return floorMS + openFilesMS + values*fileValueMS
}

// churn is how a table changed in the workload's period.
type churn struct {
	commits float64
	// share is the rows added and removed, against those that the table has.
	share   float64
	removes bool
}

// churnSince leaves out compactions, which a refresh skips, and the first load.
func churnSince(table *catalog.Table, rows int64, since time.Time) (c churn) {
	for _, snapshot := range table.Snapshots() {
		if snapshot.Time().Before(since) || snapshot.ParentID() == 0 || snapshot.Operation() == "replace" {
			continue
		}
		c.commits, c.removes = c.commits+1, c.removes || snapshot.Operation() != "append"
		for _, key := range []string{"added-records", "deleted-records", "added-position-deletes", "added-equality-deletes"} {
			changed, _ := strconv.ParseFloat(snapshot.Summary()[key], 64) // A writer may leave any of them out.
			c.share += changed / float64(max(rows, 1))
		}
	}
	return c
}

// upkeep is what a design costs, and the options that keep that low.
type upkeep struct {
	buildMS, refreshMS, storageMS float64
	settings                      map[string]string
}

// slowRefresh is the pace of a reflection whose sources commit too often to
// follow each time. Queries top it up in between.
const slowRefresh = 15 * time.Minute

// upkeep estimates the costs in the workload's period, given what the design saves in it.
func (st *study) upkeep(d *design, savedMS float64) upkeep {
	period := st.Now.Sub(st.since)
	build := st.Try(d.shape.Build(d.shape.Rows), planner.Choice{None: true})
	u := upkeep{
		buildMS:   commitMS + modelMS(build, 1) + d.size.Rows*float64(len(d.shape.Fields))*writeValueMS,
		storageMS: storageMS(d.size.Bytes, period), settings: map[string]string{},
	}
	var all churn
	changing := map[*table]bool{}
	for _, scan := range plan.Scans(d.shape.Rows) {
		t := st.tableOf(scan)
		if c := churnSince(t.Table, t.files.Rows(), st.since); c.commits > 0 {
			all, changing[t] = churn{all.commits + c.commits, all.share + c.share, all.removes || c.removes}, true
		}
	}
	if len(changing) > 1 {
		u.settings["multi_table"] = "incremental"
	}
	// A change that cannot be added to the stored states has its groups computed again.
	rereads := !d.shape.Additive() || plan.Has[*plan.Subquery](d.filters.exprs()...) || all.removes && !d.shape.Retractable()
	refreshMS := func(refreshes float64) float64 {
		if rereads {
			return refreshes * u.buildMS
		}
		return refreshes*commitMS + min(all.share, refreshes)*(u.buildMS-commitMS)
	}
	u.refreshMS = refreshMS(all.commits)
	if fewer := period.Seconds() / slowRefresh.Seconds(); u.refreshMS > savedMS/4 && fewer < all.commits && !rereads {
		u.refreshMS, u.settings["refresh"] = refreshMS(fewer), "every "+strings.TrimSuffix(slowRefresh.String(), "0s")
	}
	return u
}
