"""Read the objects of a scene, each with a colour, a shape and a position, from one vector."""

import random

import warm
from warm import Codebook, encode

DIM, SIDE = 1024, 16

colours = Codebook(["red", "green", "blue", "yellow", "black", "white"], DIM)
shapes = Codebook(["disc", "square", "triangle", "star", "cross"], DIM)
# Each axis needs a seed of its own, or (3, 4) and (4, 3) would be one vector.
columns, rows = (
    Codebook.from_vectors(encode.Number(1).encode_many(range(SIDE), DIM, seed)) for seed in (1, 2)
)
books = [colours, shapes, columns, rows]


def main():
    choose = random.Random(0).choice
    objects = {tuple(choose(book.labels) for book in books) for _ in range(6)}
    scene = warm.bundle(
        colours[colour] * shapes[shape] * columns[x] * rows[y] for colour, shape, x, y in objects
    ).normalize()
    print(f"{len(objects)} objects in {scene.phases.nbytes} bytes")

    found = warm.unbundle(scene, books)
    for (colour, shape, x, y), score, *_ in found:
        print(f"  a {colour} {shape} at ({x}, {y}), score {score:.2f}")
    print("all found, and no others:", {one.labels for one in found} == objects)

    # Binding adds positions, so one bind moves the whole scene.
    moved = {one.labels for one in warm.unbundle(scene / columns[1], books)}
    expected = {(colour, shape, x - 1, y) for colour, shape, x, y in objects if x > 0}
    print("moved one step left:", moved == expected)


if __name__ == "__main__":
    main()
