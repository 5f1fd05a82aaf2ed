"""The one scorer of rebuilt fields."""
