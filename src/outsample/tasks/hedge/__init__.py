"""How to hedge an option under costs."""
