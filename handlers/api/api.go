// Package api serves /api/v1. A handler decodes, calls one operation and presents its result.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/features"
)

// Root is where the API is mounted.
const Root = "/api/v1"

type api struct {
	*features.All
	huma huma.API
	log  *slog.Logger
}

// New returns the API's handler, to be mounted at Root.
func New(f *features.All, version string, log *slog.Logger) http.Handler {
	config := huma.DefaultConfig("Berth", version)
	config.Info.Description = "Book GPUs, and see what they were used for and what they cost."
	config.Servers = []*huma.Server{{URL: Root}}
	// The docs page loads from another host, and the hooks add a $schema field to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshalJSON}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}

	router := chi.NewRouter()
	router.Use(assumeJSON)
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, problemFrom(problem.New(problem.NotFound, "There is no such route; %s/openapi.json lists them.", Root)))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, frameworkProblem(http.StatusMethodNotAllowed, "This route does not take "+r.Method+"."))
	})
	a := &api{All: f, huma: humachi.New(router, config), log: log}
	a.huma.UseMiddleware(a.authenticate)
	a.bookingRoutes()
	a.availabilityRoutes()
	a.askRoutes()
	a.approvalRoutes()
	a.searchRoutes()
	a.seriesRoutes()
	a.terminalRoutes()
	a.outputRoutes()
	a.experimentRoutes()
	a.accountRoutes()
	a.peopleRoutes()
	a.inboxRoutes()
	a.channelRoutes()
	a.fleetRoutes()
	a.historyRoutes()
	a.auditRoutes()
	a.custodyRoutes()
	a.systemRoutes()
	a.verifyRoutes()
	a.timelineRoutes()
	a.whatIfRoutes()
	a.maintenanceRoutes()
	a.elasticRoutes()
	a.policyRoutes()
	a.setupRoutes()
	a.poolRoutes()
	a.teamRoutes()
	a.quotaRoutes()
	a.findingRoutes()
	a.ownerRoutes()
	a.chargebackRoutes()
	a.statementRoutes()
	a.pricingRoutes()
	a.forecastRoutes()
	a.exportRoutes()
	a.importRoutes()
	a.efficiencyRoutes()
	a.idleRoutes()
	a.levelRoutes()
	a.adminRoutes()
	a.agentRoutes()
	boundIntegers(config.Components.Schemas)
	return router
}

// assumeJSON lets "curl -d" work, which calls whatever it sends a form.
func assumeJSON(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			r.Header.Set("Content-Type", "application/json")
		}
		next.ServeHTTP(w, r)
	})
}

type actorKey struct{}

// authenticate runs before a body is read, so that strangers cannot make the portal parse one.
func (a *api) authenticate(ctx huma.Context, next func(huma.Context)) {
	if security := ctx.Operation().Security; security != nil && len(security) == 0 {
		next(ctx)
		return
	}
	actor, err := Authenticate(ctx.Context(), a.All, ctx.Header("Authorization"))
	if err != nil {
		_, w := humachi.Unwrap(ctx)
		writeProblem(w, a.present(ctx.Context(), err))
		return
	}
	r, _ := humachi.Unwrap(ctx)
	ctx = huma.WithContext(ctx, ops.WithPath(ctx.Context(), r.URL.EscapedPath()))
	next(huma.WithValue(ctx, actorKey{}, actor))
}

// Authenticate finds the actor behind an Authorization header.
func Authenticate(ctx context.Context, f *features.All, header string) (access.Actor, error) {
	scheme, token, _ := strings.Cut(header, " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return access.Actor{}, problem.New(problem.Unauthenticated, "Send a token in the header Authorization: Bearer TOKEN.")
	}
	return f.Auth.FromBearer(ctx, token)
}

// Idempotent is the part of a request that makes sending it again harmless.
type Idempotent struct {
	Key string `header:"Idempotency-Key" doc:"Sending the same key and request again answers 200 with what the first made."`
}

// answer is a response whose status depends on what happened.
type answer[T any] struct {
	Status int
	Body   T
}

func createdOrFound[T any](created bool, body T) *answer[T] {
	if created {
		return &answer[T]{http.StatusCreated, body}
	}
	return &answer[T]{http.StatusOK, body}
}

// route is one line of the API's table.
type route struct {
	method, path, id, summary string
	// status is 200 unless it is set.
	status  int
	maxBody int64
	// public routes take no token, and have no actor.
	public bool
}

func (r route) operation() huma.Operation {
	operation := huma.Operation{
		Method: r.method, Path: r.path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status, MaxBodyBytes: r.maxBody,
		Tags: []string{strings.Split(r.path, "/")[1]},
	}
	if r.public {
		operation.Security = []map[string][]string{}
	}
	return operation
}

// handle registers a handler that always answers with the route's status.
func handle[In, Out any](a *api, r route, handler func(context.Context, access.Actor, *In) (Out, error)) {
	type body struct{ Body Out }
	handleFully(a, r, func(ctx context.Context, actor access.Actor, in *In) (*body, error) {
		out, err := handler(ctx, actor, in)
		return &body{out}, err
	})
}

// handleCreation registers a handler that answers 201 if it has made something, and else 200.
func handleCreation[In, Out any](a *api, r route, handler func(context.Context, access.Actor, *In) (*answer[Out], error)) {
	r.status = http.StatusCreated
	handleFully(a, r, handler)
	path := a.huma.OpenAPI().Paths[r.path]
	responses := cmp.Or(path.Post, path.Put).Responses
	responses["200"] = &huma.Response{Description: "Nothing was made: it was there already, or this is a dry run.", Content: responses["201"].Content}
}

func handleFully[In, Out any](a *api, r route, handler func(context.Context, access.Actor, *In) (*Out, error)) {
	huma.Register(a.huma, r.operation(), func(ctx context.Context, in *In) (*Out, error) {
		actor, _ := ctx.Value(actorKey{}).(access.Actor)
		out, err := handler(ctx, actor, in)
		if err != nil {
			return nil, a.present(ctx, a.Ops.NoteDenial(ctx, actor, "api.request", err))
		}
		return out, nil
	})
}
