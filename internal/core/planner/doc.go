// Package planner decides who gets which GPUs of one pool, and when.
//
// It is pure: plain values and a time go in, decisions and reasons come out.
// The portal, a quote, a preview and a replay all run this code, and a Plan
// that is rebuilt from its own Bookings goes on exactly as the original would.
// The fleet and the policy do not change inside a Plan; to change them, build
// a new one from the old bookings, and Advance it.
//
// Everything rests on claims. A claim is some GPUs for an interval: a promise,
// a firm run, a borrowed run (a loan) or a maintenance window. Each node counts
// its claims in two calendars:
//
//   - promised holds all but the loans, and decides what can be promised;
//   - busy holds what will really be there, loans included, and decides what
//     can be lent and which loans must be cut.
//
// Counting decides a fit. Real GPUs are then assigned node by node (seat.go),
// which cannot fail unless some claim is pinned to particular GPUs.
package planner
