"""The search for a system: rates are proposed in the weak form, and confirmed by integrating them."""
