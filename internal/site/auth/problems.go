package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/prose"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	keptProblems    = 100
	problemLifetime = 14 * 24 * time.Hour
	longestDetail   = 500
)

// ProblemKind is what went wrong in a sign-in.
type ProblemKind string

// These stop a sign-in.
const (
	Unreachable    ProblemKind = "unreachable"
	IssuerMismatch ProblemKind = "issuer_mismatch"
	Refused        ProblemKind = "refused"
	ExchangeFailed ProblemKind = "exchange_failed"
	SharedKey      ProblemKind = "shared_key"
	BadToken       ProblemKind = "bad_token"
	IssuerKeys     ProblemKind = "issuer_keys"
)

// These let a person in with less than they may expect. UserinfoFailed stops
// the sign-in if the ID token has no email.
const (
	UserinfoFailed  ProblemKind = "userinfo_failed"
	NoGroups        ProblemKind = "no_groups"
	GroupsOverage   ProblemKind = "groups_overage"
	UnverifiedEmail ProblemKind = "unverified_email"
	UnixName        ProblemKind = "unix_name"
)

var problemLabels = map[ProblemKind]string{
	Unreachable:     "Provider unreachable",
	IssuerMismatch:  "Issuer mismatch",
	Refused:         "Refused by the provider",
	ExchangeFailed:  "Code exchange failed",
	SharedKey:       "Unsupported signature",
	BadToken:        "ID token not accepted",
	IssuerKeys:      "Trusted issuer’s keys not fetched",
	UserinfoFailed:  "Userinfo failed",
	NoGroups:        "No groups claim",
	GroupsOverage:   "Too many groups",
	UnverifiedEmail: "Unverified email",
	UnixName:        "Unix name not set",
}

// Label names k for people.
func (k ProblemKind) Label() string { return problemLabels[k] }

// Problem is one kind of trouble that one person had, however often.
type Problem struct {
	// At and Detail are of the last time.
	At   time.Time
	Kind ProblemKind
	// Who is empty if the sign-in failed before anyone was known.
	Who    string
	Detail string
	Times  int64
}

// Problems lists recent sign-in problems for an admin, the newest first.
func (a *Auth) Problems(ctx context.Context, actor access.Actor) ([]Problem, error) {
	if err := actor.RequireOverseer(); err != nil {
		return nil, err
	}
	rows, err := authdb.New(a.db).ListProblems(ctx)
	if err != nil {
		return nil, fmt.Errorf("list sign-in problems: %w", err)
	}
	problems := make([]Problem, len(rows))
	for i, row := range rows {
		problems[i] = Problem{At: row.At, Kind: ProblemKind(row.Kind), Who: row.Who, Detail: row.Detail, Times: row.Times}
	}
	return problems, nil
}

// failure is a sign-in problem on its way to the admins. It holds no secret.
type failure struct {
	kind   ProblemKind
	detail string
}

func (f *failure) Error() string { return f.detail }

func fail(kind ProblemKind, format string, args ...any) *failure {
	return &failure{kind: kind, detail: prose.Clip(prose.Line(fmt.Sprintf(format, args...)), longestDetail)}
}

// refuse records a failure, and gives the error for whoever tried to sign in.
// They are not known yet, so the details are for the admins; the log has them
// too, since a broken sign-in locks the admins out as well.
func (a *Auth) refuse(ctx context.Context, err error) error {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	slog.WarnContext(ctx, "sign-in failed", "kind", f.kind, "detail", f.detail)
	if err := record(ctx, a.db, a.db.Now(), "", f); err != nil {
		return err
	}
	const hint = "An admin finds the details in the portal's log, and on the admin page."
	switch f.kind {
	case Refused:
		return problem.New(problem.Unauthenticated, "%s", f.detail)
	case Unreachable, UserinfoFailed:
		return problem.New(problem.Unavailable, "The identity provider does not answer as it should. Try again in a moment. %s", hint)
	case IssuerMismatch:
		return problem.New(problem.Unavailable, "BERTH_OIDC_ISSUER is not what the identity provider calls itself. %s", hint)
	default:
		return problem.New(problem.Unauthenticated, "%s, so you are not signed in. %s", f.kind.Label(), hint)
	}
}

// record keeps one row per kind and person, so callers who are not signed in
// can add a few rows at most, and cannot push the others out.
func record(ctx context.Context, db authdb.DBTX, at time.Time, who string, f *failure) error {
	q := authdb.New(db)
	err := q.PutProblem(ctx, authdb.PutProblemParams{At: at, Who: who, Kind: string(f.kind), Detail: f.detail})
	if err == nil {
		err = q.TrimProblems(ctx, keptProblems)
	}
	if err != nil {
		return fmt.Errorf("record a sign-in problem: %w", err)
	}
	return nil
}

func describe(who org.Identity) string {
	if who.Email == "" || who.Email == who.Name {
		return who.Name
	}
	return who.Name + " (" + who.Email + ")"
}
