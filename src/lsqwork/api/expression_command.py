"""A command whose argument is an expression, which may start with a minus sign."""

import click


class ExpressionCommand(click.Command):
    """Reads `-log(x)` as the argument, where click would read the options `-l` and `-o g(x)`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        candidates, remaining = [], enumerate(args)
        for index, argument in remaining:
            if argument in options and not options[argument].is_flag:
                next(remaining, None)  # its value
            elif argument not in options and not argument.startswith("--"):
                candidates.append(index)
        if candidates:
            # An argument that could be an option with an attached value, as in -oout.pdf, is the last choice.
            index = min(candidates, key=lambda index: args[index][:2] in options)
            if args[index].startswith("-"):
                args = [*args[:index], f" {args[index]}", *args[index + 1 :]]
        return super().parse_args(ctx, args)
