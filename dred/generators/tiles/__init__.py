"""The model of a tile game's levels."""
