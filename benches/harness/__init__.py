"""How a race is declared, timed, checked and reported."""
