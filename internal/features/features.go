// Package features gathers every feature's operations, for the pages, the API and the jobs to share.
package features

import (
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/admin/orgfile"
	"github.com/berth-gpu/berth/internal/admin/people"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/metering/checkin"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/planning/constraint"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// All is every feature, on one database.
type All struct {
	Ops        *ops.Ops
	OrgFile    *orgfile.OrgFile
	Importer   *importer.Importer
	Impact     *impact.Impact
	People     *people.People
	Elastic    *elastic.Elastic
	WhatIfs    *whatif.WhatIfs
	Insight    *insight.Insight
	Answers    *answer.Answers
	Output     *output.Output
	Experiment *experiment.Experiments
	Levels     *level.Levels
	Constraint *constraint.Constraint
	Chargeback *chargeback.Chargeback
	Checkins   *checkin.Checkins
	Findings   *finding.Findings
	Spans      *span.Spans
	Bookings   *booking.Bookings
	Schedule   *schedule.Schedule
	Approvals  *approval.Approvals
	Budgets    *budget.Budgets
	Capacity   *capacity.Capacity
	Pricing    *pricing.Pricing
	Fleet      *fleet.Fleet
	Inbox      *notify.Inbox
	Channels   *notify.Channels
	Calendars  *notify.Calendars
	Auth       *auth.Auth
	Org        *org.Org
}

// New makes them all.
func New(db *change.DB, signIn auth.Config, mail notify.SMTP) *All {
	return &All{
		Ops:        ops.New(db),
		OrgFile:    orgfile.New(db),
		Importer:   importer.New(db),
		Impact:     impact.New(db),
		People:     people.New(db),
		Elastic:    elastic.New(db),
		WhatIfs:    whatif.New(db),
		Insight:    insight.New(db),
		Answers:    answer.New(db),
		Output:     output.New(db),
		Experiment: experiment.New(db),
		Levels:     level.New(db),
		Constraint: constraint.New(db),
		Chargeback: chargeback.New(db),
		Checkins:   checkin.New(db),
		Findings:   finding.New(db),
		Spans:      span.New(db),
		Bookings:   booking.New(db),
		Schedule:   schedule.New(db),
		Approvals:  approval.New(db),
		Budgets:    budget.New(db),
		Capacity:   capacity.New(db),
		Pricing:    pricing.New(db),
		Fleet:      fleet.New(db),
		Inbox:      notify.New(db),
		Channels:   notify.NewChannels(db, signIn.PublicURL, mail),
		Calendars:  notify.NewCalendars(db, signIn.PublicURL),
		Auth:       auth.New(db, signIn),
		Org:        org.New(db),
	}
}

// ListenAnew is for when the database is back: time in which the portal could take no reports is not the nodes' silence.
func (f *All) ListenAnew() {
	f.Fleet.ListenAnew()
	f.Elastic.ListenAnew()
}
