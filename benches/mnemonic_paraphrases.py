"""Prints how often a paraphrase, embedded by all-MiniLM-L6-v2, derives the right command.

It downloads the model. A model wrote the phrases.
"""

from warm import Mnemonic
from warm.experiments.sentences import embed

# For each command, the phrase that gives it its embedding, and then paraphrases.
PHRASES = {
    "rm": ["delete a file", "remove the file", "erase this file", "get rid of a document"],
    "cp": ["copy a file", "duplicate the file", "make a copy of it", "clone this document"],
    "mv": ["rename a file", "change the file's name", "give it a new name", "move the file"],
    "cat": [
        "print a file's contents",
        "show what is in the file",
        "display the text",
        "read it out",
    ],
    "gzip": ["compress a file", "zip the file", "make the file smaller", "shrink it for storage"],
    "gunzip": ["decompress an archive", "unzip the file", "extract the archive", "unpack it"],
    "wc": ["count the words", "how many words are there", "word count", "number of lines"],
    "sort": [
        "sort the lines",
        "order the lines",
        "put the rows in order",
        "arrange alphabetically",
    ],
    "mkdir": ["create a directory", "make a new folder", "add a folder", "set up a new directory"],
    "ls": [
        "list a directory",
        "show the files in a folder",
        "what is in this directory",
        "list files",
    ],
    "du": ["measure disk usage", "how much disk space is used", "size on disk", "storage taken up"],
    "chmod": [
        "change permissions",
        "set access rights",
        "modify the permissions",
        "make it executable",
    ],
}
STRANGERS = [
    "order a pizza",
    "what is the weather",
    "play some music",
    "reboot the machine",
    "send an email",
    "encrypt a file",
    "upload a file",
    "print a photo",
    "change my password",
    "count the sheep",
    "find a file",
    "kill the process",
]


def main():
    texts = [phrase for phrases in PHRASES.values() for phrase in phrases] + STRANGERS
    vectors = dict(zip(texts, embed(texts), strict=True))
    embeddings = {command: vectors[phrases[0]] for command, phrases in PHRASES.items()}
    asked = [(command, phrase) for command, phrases in PHRASES.items() for phrase in phrases[1:]]
    print(f"min_score; right, wrong, None of {len(asked)}; answered of {len(STRANGERS)} strangers")
    for min_score in (0.4, 0.5, 0.6, 0.7):
        rule = Mnemonic(embeddings=embeddings, min_score=min_score)
        rule.learn({"do": "rm", "path": "a"}, ["sudo", "rm", "a"])
        derived = rule.derive_many({"do": vectors[phrase], "path": "b"} for _, phrase in asked)
        right = sum(got == ["sudo", it, "b"] for got, (it, _) in zip(derived, asked, strict=True))
        missing = derived.count(None)
        strange = rule.derive_many({"do": vectors[phrase], "path": "b"} for phrase in STRANGERS)
        answered = len(strange) - strange.count(None)
        print(
            f"| {min_score} | {right} | {len(asked) - right - missing} | {missing} | {answered} |"
        )


if __name__ == "__main__":
    main()
