# What textbooks put behind a measured state x, compiled by a language model. h is not measured, and u is an input.
# All constants are positive, except those under `signed`. One that `rises` is tried only if x begins under half of
# its peak: a depot behind a falling x is a second compartment by another name.

Second compartment:
  system: x' = -(k10 + k12)*x + k21*h, h' = k12*x - k21*h; h(start) = 0
  name: peripheral
  said: a second compartment that exchanges with it, and is empty at first

Second compartment behind an input:
  system: x' = b*u - (k10 + k12)*x + k21*h, h' = k12*x - k21*h; h(start) = 0
  name: peripheral
  said: a second compartment that exchanges with it, and is empty at first

Depot:
  system: x' = ka*h - ke*x, h' = -ka*h
  rises: true
  name: depot
  said: a depot or precursor that empties into it

Depleted pool:
  system: x' = beta*h*x - gamma*x, h' = -beta*h*x
  name: pool
  said: a pool that it grows on and uses up, as the infected do with the susceptible

Second lag:
  system: x' = (h - x)/tau2, h' = (K*u - h)/tau1
  signed: K
  name: lagged
  said: a further lag between the input and it

Second lag with an offset:
  system: x' = (h - x)/tau2, h' = (K*u + y0 - h)/tau1
  signed: K y0
  name: lagged
  said: a further lag between the input and it
