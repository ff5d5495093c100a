// Package pages serves the portal to people: it decodes a request, calls an operation and renders a view.
package pages

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// Config is what the pages need to know about the portal that they are part of.
type Config struct {
	// PublicURL is where people reach the portal. If it is https, cookies are Secure.
	PublicURL string
	// Simulated has every page say that the fleet is not real.
	Simulated bool
	Log       *slog.Logger
}

type portal struct {
	*features.All
	Config
	cookies jar
}

// New returns every page, the sign-in flow under /auth, and the page for paths that do not exist.
func New(f *features.All, config Config) http.Handler {
	config.PublicURL, config.Log = strings.TrimSuffix(config.PublicURL, "/"), cmp.Or(config.Log, slog.Default())
	p := &portal{All: f, Config: config, cookies: jar{secure: strings.HasPrefix(config.PublicURL, "https:")}}

	r := chi.NewRouter()
	r.Use(middleware.GetHead, middleware.StripSlashes)
	r.NotFound(p.public(notFound))
	r.MethodNotAllowed(p.public(notFound))

	r.Get(signInPath, p.public(p.signIn))
	r.Get(startPath, p.public(p.startSignIn))
	r.Get(auth.CallbackPath, p.public(p.finishSignIn))
	r.Post("/auth/sign-out", p.public(p.signOut))

	r.Get("/", p.private(p.home))
	r.Get("/book", p.private(p.bookForm))
	r.Get("/book/quote", p.private(p.quote))
	r.Post("/book", p.private(p.book))
	r.Post("/book/forget", p.private(p.forgetDataNodes))
	r.Get("/bookings", p.private(p.bookings))
	r.Get("/bookings/{id}", p.private(p.booking))
	r.Get("/bookings/{id}/edit", p.private(p.editForm))
	r.Post("/bookings/{id}/edit", p.private(p.edit))
	r.Post("/bookings/{id}/extend", p.private(p.extend))
	r.Post("/bookings/{id}/release", p.private(p.release))
	r.Post("/bookings/{id}/replace", p.private(p.replace))
	r.Post("/bookings/{id}/ask", p.private(p.ask))
	r.Get("/search", p.private(p.search))
	r.Get("/series/{id}", p.private(p.series))
	r.Post("/series/{id}/cancel", p.private(p.cancelSeries))
	r.Get("/inbox", p.private(p.inbox))
	r.Post("/inbox/read", p.private(p.markRead))
	r.Post("/inbox/{id}/open", p.private(p.openMessage))
	p.channelRoutes(r)
	p.calendarRoutes(r)
	r.Get(views.PlanningPath, p.private(p.capacityReview))
	p.elasticRoutes(r)
	p.outputRoutes(r)
	p.experimentRoutes(r)
	p.forecastRoutes(r)
	p.approvalRoutes(r)
	p.levelRoutes(r)
	r.Get("/queue", p.private(p.queue))
	r.Get(views.TimelinePath, p.private(p.timeline))
	r.Get("/fleet", p.private(p.fleet))
	r.Get("/fleet/{node}", p.private(p.node))
	r.Get("/fleet/{node}/{uuid}", p.private(p.gpu))
	r.Get(views.FindingsPath, p.private(p.findings))
	r.Post(views.FindingsPath+"/{id}/book", p.private(p.bookFinding))
	r.Post(views.FindingsPath+"/{id}/claim", p.private(answerFinding(p.Findings.Claim, "That process now counts as this booking’s.")))
	r.Post(views.FindingsPath+"/{id}/keep", p.private(answerFinding(p.Findings.Keep, "Kept. It is not reclaimed for now.")))
	r.Get("/teams", p.private(p.teams))
	r.Get("/teams/{name}", p.private(p.team))
	p.teamRoutes(r)
	p.whatIfRoutes(r)
	r.Get("/teams/{name}/budget", p.private(p.budgetForm))
	r.Post("/teams/{name}/budget", p.private(p.setBudget))
	r.Post("/teams/{name}/budget/remove", p.private(p.removeBudget))
	r.Post("/teams/{name}/members", p.private(p.addMember))
	r.Post("/teams/{name}/members/{id}/remove", p.private(p.removeMember))
	r.Post("/teams/{name}/unix-names", p.private(p.addUnixName))
	r.Post("/teams/{name}/unix-names/remove", p.private(p.removeUnixName))
	r.Post("/teams/{name}/service-accounts", p.private(p.createServiceAccount))
	r.Post("/teams/{name}/service-accounts/{id}/revoke", p.private(p.revokeServiceAccount))
	r.Get("/chargeback", p.private(p.chargeback))
	r.Get("/chargeback/export", p.private(p.exportChargeback))
	r.Get("/chargeback/{month}", p.private(p.period))
	r.Post("/chargeback/{month}/close", p.private(p.closePeriod))
	r.Get("/chargeback/{month}/{team}", p.private(p.statement))
	r.Post("/chargeback/{month}/{team}/sign", p.private(p.sign))
	r.Post("/chargeback/{month}/{team}/disputes/{id}/answer", p.private(p.answerDispute))
	r.Get("/chargeback/{month}/{team}/lines/{line}", p.private(p.line))
	r.Post("/chargeback/{month}/{team}/lines/{line}/move", p.private(p.onLine(p.moveLine)))
	r.Post("/chargeback/{month}/{team}/lines/{line}/dispute", p.private(p.onLine(p.disputeLine)))
	r.Get(views.ImportPath, p.private(p.importForm))
	r.Post(views.ImportPath, p.private(p.importFile))
	r.Get(views.AuditPath, p.private(p.audit))
	r.Get(views.AuditPath+"/export", p.private(p.exportAudit))
	r.Get(views.WhoHadPath, p.private(p.whoHad))
	r.Get(views.WhoHadPath+"/export", p.private(p.exportWhoHad))
	r.Get(views.SystemPath, p.private(p.system))
	r.Get(views.VerifyPath, p.private(p.verify))
	r.Get("/efficiency", p.private(p.efficiency))
	p.adminRoutes(r)
	r.Get(views.RatesPath, p.private(p.rates))
	r.Post(views.RatesPath, p.private(p.setBilling))
	r.Get(views.RatesPath+"/{pool}", p.private(p.poolRates))
	r.Post(views.RatesPath+"/{pool}", p.private(p.setRate))
	r.Post(views.RatesPath+"/{pool}/costs", p.private(p.saveCosts))
	r.Post(views.RatesPath+"/{pool}/{from}/remove", p.private(p.removeRate))
	r.Get(views.IdlePath, p.private(p.idle))
	r.Post(views.IdlePath, p.private(p.setIdlePolicy))
	r.Post(views.IdlePath+"/remove", p.private(p.removeIdlePolicy))
	r.Get(views.UnmappedPath, p.private(p.unmapped))
	r.Post(views.UnmappedPath, p.private(p.mapUnixUsers))
	r.Post("/admin/bans/{id}/lift", p.private(p.liftBan))
	r.Get(views.MaintenancePath, p.private(p.maintenance))
	r.Post(views.MaintenancePath, p.private(p.planMaintenance))
	r.Post(views.MaintenancePath+"/{id}/end", p.private(p.endMaintenance))
	r.Get("/preferences", p.private(p.preferences))
	r.Get(views.TokensPath, p.private(p.tokens))
	r.Post(views.TokensPath+"/{id}/revoke", p.private(p.revokeToken))
	r.Post(views.TokensPath, p.private(p.createToken))
	r.Post(views.LoginsPath+"/{id}/revoke", p.private(p.revokeLogin))
	p.accountRoutes(r)
	p.peopleRoutes(r)
	p.issuerRoutes(r)
	r.Get(auth.TerminalPath, p.private(p.terminalForm))
	r.Post(auth.TerminalPath, p.private(p.terminalLogin))
	r.Post("/preferences/zone", p.private(p.setZone))
	r.Post("/preferences/theme", p.private(p.setTheme))
	return r
}

// CrossSite answers a form that another site has sent. It reads no cookie, and so shows nothing of the person.
func CrossSite() http.Handler {
	refusal := problem.New(problem.Forbidden, "This form came from another site, so nothing was done. Open the portal, and try it from there.")
	return templ.Handler(views.Failure(ui.Frame{}, refusal, ""), templ.WithStatus(http.StatusForbidden))
}

func notFound(*visit) error { return errNoPage }

var errNoPage = problem.New(problem.NotFound, "There is no page at this address.")
