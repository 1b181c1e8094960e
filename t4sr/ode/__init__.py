"""Differential equations: the integrator, smoothing, the weak form and multiple shooting."""
