"""Every atomic operation reaches the PTX with its ordering and scope."""

import itertools
import re
import subprocess

import pytest
from conftest import BUILD

SCOPES = {"block": "cta", "device": "gpu", "": "sys"}
ORDERS = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
INTEGERS = ["i8", "i16", "i32", "i64"]
UPDATES = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"]


def cases():
    """An instruction, its ordering, and whether it reads and writes."""
    for type, order in itertools.product(INTEGERS, ORDERS):
        if order not in ("release", "acq_rel"):
            yield f"%r = load atomic {type}, ptr %p SCOPE {order}, align 8", order, True, False
        if order not in ("acquire", "acq_rel"):
            yield f"store atomic {type} 1, ptr %p SCOPE {order}, align 8", order, False, True
        yield f"%r = cmpxchg ptr %p, {type} 1, {type} 2 SCOPE {order} monotonic", order, True, True
        for update in UPDATES:
            yield f"%r = atomicrmw {update} ptr %p, {type} 3 SCOPE {order}", order, True, True
    for type, order, update in itertools.product(["float", "double"], ORDERS, ["fadd", "xchg"]):
        yield f"%r = atomicrmw {update} ptr %p, {type} 1.0 SCOPE {order}", order, True, True


def in_running_order(body):
    """The instructions of a kernel, each once, as they run if no loop goes round."""
    lines = [line.strip() for line in body.splitlines()]
    seen, pending = {}, [0]
    while pending:
        at = pending.pop()
        while at < len(lines) and at not in seen:
            seen[at] = lines[at]
            if jump := re.search(r"bra(?:\.uni)?\s+(\S+);", lines[at]):
                target = lines.index(jump[1] + ":")
                if not lines[at].startswith("@"):
                    at = target
                    continue
                pending.append(target)
            at += 1
    return "\n".join(seen.values())


def compiled(instructions, arch):
    """The PTX of a kernel for each instruction."""
    source = "".join(
        f"define ptx_kernel void @k{number}(ptr %p) {{\n{text}\nret void\n}}\n"
        for number, text in enumerate(instructions)
    )
    command = [BUILD / "bin" / "rutile-opt", "--ptx", "--arch", arch]
    ptx = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    bodies = dict(re.findall(r"\.entry k(\d+)\((.*?)\n}", ptx, re.DOTALL))
    return [bodies[str(number)] for number in range(len(instructions))]


@pytest.mark.parametrize("arch", ["sm_70", "sm_90"])
def test_orderings_and_scopes(arch):
    everything = list(itertools.product(cases(), SCOPES))
    texts = [text.replace("SCOPE", f'syncscope("{scope}")') for (text, *_), scope in everything]
    bodies = compiled(texts, arch)

    for number, ((text, order, reads, writes), scope) in enumerate(everything):
        body = in_running_order(bodies[number])
        found = re.findall(r"\b(?:atom|red|ld|st|fence)\.[\w.]*", body)
        steps = [set(step.split(".")) for step in found if ".param" not in step]
        fences = [i for i, step in enumerate(steps) if "fence" in step]
        # A loop around a compare-and-swap starts with a look at the word, which orders nothing.
        kinds = {"atom", "red"} if reads and writes else {"ld"} if reads else {"st"}
        (access,) = (i for i, step in enumerate(steps) if step & kinds)
        context = f"{text} in scope '{scope}': {body}"
        assert all(SCOPES[scope] in steps[i] for i in [access, *fences]), context

        before = set().union(steps[access], *(steps[i] for i in fences if i < access))
        after = set().union(steps[access], *(steps[i] for i in fences if i > access))
        if order == "monotonic":
            assert "relaxed" in steps[access] and not fences, context
        if order == "seq_cst":
            assert "sc" in before, context
        if writes and order in ("release", "acq_rel"):
            assert before & {"release", "acq_rel", "sc"}, context
        if reads and order in ("acquire", "acq_rel", "seq_cst"):
            assert after & {"acquire", "acq_rel", "sc"}, context


@pytest.mark.parametrize("arch", ["sm_70", "sm_90"])
def test_fences(arch):
    everything = list(itertools.product(ORDERS[1:], [*SCOPES, "singlethread"]))
    bodies = compiled([f'fence syncscope("{scope}") {order}' for order, scope in everything], arch)
    for body, (order, scope) in zip(bodies, everything, strict=True):
        fences = [set(fence.split(".")) for fence in re.findall(r"\bfence\.([\w.]*)", body)]
        if scope == "singlethread":
            assert not fences, body
        else:
            (fence,) = fences
            enough = {"sc"} if order == "seq_cst" else {order, "acq_rel", "sc"}
            assert SCOPES[scope] in fence and fence & enough, body
