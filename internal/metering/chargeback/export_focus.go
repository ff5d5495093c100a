package chargeback

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/shopspring/decimal"
)

// quantityPlaces keeps a second of GPU time to better than one part in a million.
const quantityPlaces = 10

// focusColumns are those of FOCUS 1.2, and last our own. An empty cell is its null.
var focusColumns = []exportColumn{
	{"BilledCost", amountCell, exportLine.billedCost},
	{"BillingAccountId", textCell, always("berth")},
	{"BillingAccountName", textCell, always("Berth")},
	{"BillingCurrency", textCell, func(l exportLine) string { return l.currency.Code }},
	{"BillingPeriodEnd", textCell, func(l exportLine) string { return focusTime(l.billed.To) }},
	{"BillingPeriodStart", textCell, func(l exportLine) string { return focusTime(l.billed.From) }},
	{"ChargeCategory", textCell, usageOrCredit("Usage", "Credit")},
	{"ChargeClass", textCell, exportLine.chargeClass},
	{"ChargeDescription", textCell, exportLine.chargeDescription},
	{"ChargeFrequency", textCell, usageOrCredit("Usage-Based", "One-Time")},
	{"ChargePeriodEnd", textCell, func(l exportLine) string { return focusTime(l.used.To) }},
	{"ChargePeriodStart", textCell, func(l exportLine) string { return focusTime(l.used.From) }},
	{"ConsumedQuantity", hoursCell, exportLine.quantity},
	{"ConsumedUnit", textCell, usageOrCredit("GPU-Hours", "")},
	{"ContractedCost", amountCell, exportLine.listCost},
	{"ContractedUnitPrice", priceCell, exportLine.unitPrice},
	{"EffectiveCost", amountCell, exportLine.billedCost},
	{"InvoiceId", textCell, func(l exportLine) string { return l.statement }},
	{"InvoiceIssuerName", textCell, always("Berth")},
	{"ListCost", amountCell, exportLine.listCost},
	{"ListUnitPrice", priceCell, exportLine.unitPrice},
	{"PricingQuantity", hoursCell, exportLine.quantity},
	{"PricingUnit", textCell, usageOrCredit("GPU-Hours", "")},
	{"ProviderName", textCell, always("Berth")},
	{"PublisherName", textCell, always("Berth")},
	{"ServiceCategory", textCell, always("Compute")},
	{"ServiceName", textCell, always("GPUs")},
	{"ServiceSubcategory", textCell, always("Other (Compute)")},
	{"SubAccountId", textCell, func(l exportLine) string { return idCell(l.TeamID) }},
	{"SubAccountName", textCell, exportLine.subAccountName},
	{"Tags", textCell, exportLine.tags},
	{"x_BookingId", textCell, func(l exportLine) string { return idCell(l.BookingID) }},
	{"x_GpuSeconds", wholeCell, func(l exportLine) string { return strconv.FormatInt(l.GPUSeconds, 10) }},
	{"x_Kind", textCell, exportLine.kind},
	{"x_Pool", textCell, func(l exportLine) string { return l.Pool }},
	{"x_Status", textCell, exportLine.status},
	{"x_Unpriced", textCell, func(l exportLine) string { return strconv.FormatBool(l.unpriced()) }},
}

func always(text string) func(exportLine) string { return usageOrCredit(text, text) }

func usageOrCredit(usage, credit string) func(exportLine) string {
	return func(l exportLine) string {
		if l.DisputeID != 0 {
			return credit
		}
		return usage
	}
}

func focusTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (l exportLine) billedCost() string { return l.currency.Plain(l.Amount) }

func (l exportLine) exactHours() decimal.Decimal {
	return decimal.NewFromInt(l.GPUSeconds).DivRound(decimal.NewFromInt(int64(time.Hour/time.Second)), quantityPlaces)
}

func (l exportLine) quantity() string { return usageOrCredit(l.exactHours().String(), "")(l) }

// listCost is not rounded, since FOCUS wants exactly the price times the quantity.
func (l exportLine) listCost() string {
	if l.UnitPrice == nil {
		return l.billedCost()
	}
	return l.UnitPrice.Mul(l.exactHours()).String()
}

func (l exportLine) chargeClass() string {
	if l.Corrects == nil {
		return ""
	}
	return "Correction"
}

func (l exportLine) chargeDescription() string {
	text := l.Description() + ", on " + l.Pool
	if l.TeamID == 0 {
		text += ", unattributed"
	}
	if l.unpriced() {
		text += ", unpriced"
	}
	return text
}

func (l exportLine) subAccountName() string {
	if l.TeamID == 0 {
		return ""
	}
	return l.Team
}

func (l exportLine) tags() string {
	text, err := json.Marshal(struct {
		CostCenter string `json:"cost_center,omitempty"`
		Project    string `json:"project,omitempty"`
		Person     string `json:"person,omitempty"`
		Class      string `json:"class,omitempty"`
	}{l.CostCenter, l.Project, l.Payer, l.Class})
	if err != nil || string(text) == "{}" {
		return ""
	}
	return string(text)
}
