package api_test

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const formula = `=HYPERLINK("x")`

// february is a site in Oslo whose February is closed. Vision had 20 minutes
// at 2.00, in a project named like a formula, and language an hour without a price.
func february(t *testing.T) portal {
	t.Helper()
	p := newPortal(t, sitetest.Basic, `{settings: {timezone: Europe/Oslo}, teams: [{name: vision, cost_center: "007"}]}`)
	imported := decode[wire.Imported](p.admin.post("/imports/usage?create_missing=true", "team;pool;gpus;start;end;project;user\n"+
		"vision;h100;1;2026-02-10 10:00;2026-02-10 10:20;"+formula+";@rita\nlanguage;old;1;2026-02-10 10:00;2026-02-10 11:00\n"), http.StatusOK)
	require.Equal(t, "1.3333", imported.GPUHours)
	_, err := p.Chargeback.Close(t.Context(), p.Admin, "2026-02")
	require.NoError(t, err)
	return p
}

func (c caller) exported(query string) string {
	c.t.Helper()
	r := c.get("/chargeback/export?" + query)
	require.Equal(c.t, http.StatusOK, r.status, r.body)
	require.Contains(c.t, r.header.Get("Content-Disposition"), `attachment; filename="chargeback-2026-`)
	return r.body
}

func (c caller) exportedRows(query string) (rows []map[string]string) {
	c.t.Helper()
	records, err := csv.NewReader(strings.NewReader(c.exported(query))).ReadAll()
	require.NoError(c.t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, cell := range record {
			row[records[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTheCSVHasTheLinesThatOneMaySeeAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	p := february(t)

	rows := p.admin.exportedRows("from=2026-02")

	require.Len(t, rows, 2)
	assert.Subset(t, rows[0], map[string]string{"team": "language", "statement": "2026-02-0001", "unit_price": "", "gpu_hours": "1.0000"})
	assert.Subset(t, rows[1], map[string]string{"project": "'" + formula, "person": "'@rita", "gpu_seconds": "1200", "amount": "0.67", "status": "closed"})
	assert.Equal(t, rows[1:], p.member("vision").exportedRows("from=2026-02"))
	p.admin.get("/chargeback/export?format=pdf").blames("format")
}

func TestTheWorkbookHasRealNumbersAndDatesAndNoFormulas(t *testing.T) {
	t.Parallel()
	book, err := excelize.OpenReader(strings.NewReader(february(t).admin.exported("from=2026-02&format=xlsx")))
	require.NoError(t, err)
	defer book.Close()

	teams, err := book.GetRows("Teams")
	require.NoError(t, err)
	assert.Equal(t, []string{"Feb 2026", "closed", "2026-02-0002", "vision", "007", "0.3333", "0.67", "0.00", "0.00", "EUR"}, teams[2])
	for cell, want := range map[string]struct {
		raw  string
		text bool
	}{"A3": {"46054", false}, "E3": {"007", true}, "F3": {formula, true}, "Q3": {"0.67", false}} {
		raw, err := book.GetCellValue("Lines", cell, excelize.Options{RawCellValue: true})
		require.NoError(t, err)
		kind, err := book.GetCellType("Lines", cell)
		require.NoError(t, err)
		assert.Equal(t, want.raw, raw, cell)
		assert.Equal(t, want.text, kind == excelize.CellTypeInlineString, cell)
	}
}

func TestWhatFollowsAClosingIsACorrectionAndChangesNoExportOfIt(t *testing.T) {
	t.Parallel()
	p := february(t)
	before := map[string]string{}
	for _, format := range []string{"csv", "xlsx", "focus"} {
		before[format] = p.admin.exported("from=2026-02&format=" + format)
	}
	closed := p.admin.exportedRows("from=2026-02&format=focus")
	assert.Subset(t, closed[0], map[string]string{"ListUnitPrice": "", "BilledCost": "0.00", "x_Unpriced": "true"})
	assert.Subset(t, closed[1], map[string]string{
		"BilledCost": "0.67", "ChargeClass": "", "ChargeCategory": "Usage", "InvoiceId": "2026-02-0002", "SubAccountName": "vision",
		"BillingPeriodStart": "2026-01-31T23:00:00Z", "BillingPeriodEnd": "2026-02-28T23:00:00Z",
		"Tags": `{"cost_center":"007","project":"=HYPERLINK(\"x\")","person":"@rita"}`,
	})
	product := decimal.RequireFromString(closed[1]["ListUnitPrice"]).Mul(decimal.RequireFromString(closed[1]["PricingQuantity"]))
	assert.Equal(t, product.String(), closed[1]["ListCost"])

	late := decode[wire.Imported](p.admin.post("/imports/usage", "team,pool,gpus,start,end\nvision,h100,1,2026-02-11,2026-02-12"), http.StatusOK)
	assert.Equal(t, "24.0000", late.LateGPUHours)
	report, err := p.Chargeback.Report(t.Context(), p.Admin, chargeback.Query{From: "2026-02", Team: "vision"})
	require.NoError(t, err)
	dispute, err := p.Chargeback.Dispute(t.Context(), p.Person("lea", "vision-leads"), "vision", "2026-02", report.Teams[0].Lines[0].Key(), "Not ours")
	require.NoError(t, err)
	_, err = p.Chargeback.Answer(t.Context(), p.Admin, dispute.ID, chargeback.AnswerInput{Credit: "0.50", Answer: "Agreed"})
	require.NoError(t, err)
	p.Apply(`{settings: {timezone: Asia/Tokyo}, teams: [{name: vision, cost_center: "other"}]}`)
	p.Sweep()

	march := p.admin.exportedRows("from=2026-03&format=focus")
	require.Len(t, march, 2)
	assert.Subset(t, march[0], map[string]string{"ChargeClass": "Correction", "BilledCost": "48.00", "ChargePeriodStart": "2026-01-31T23:00:00Z", "InvoiceId": ""})
	assert.Subset(t, march[1], map[string]string{"ChargeCategory": "Credit", "BilledCost": "-0.50", "PricingQuantity": "", "PricingUnit": ""})
	for range 10 {
		for format, want := range before {
			require.Equal(t, []byte(want), []byte(p.admin.exported("from=2026-02&format="+format)), format)
		}
	}
}
