//! The relations of a contract's `requires`, such as `a.len() >= m * k`.

use crate::kernel::{Parameter, Passing};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{BinOp, Error, Expr, ExprLit, Lit, Result};

/// What the runtime's evaluator can hold at once.
const MAX_OPERANDS: usize = 32;

#[derive(Default)]
pub struct Relation {
    /// As the user wrote it, for messages.
    pub text: String,
    /// The postfix form that `rutile_relation_check` takes.
    pub program: String,
    /// Each operand as a `u64`, on either side of the launch.
    pub values: Vec<TokenStream>,
    /// Each operand's parameter name or number, for hosts in other languages.
    pub operands: Vec<String>,
    /// The relation as an unsafe expression that assumes no overflow.
    pub assumption: TokenStream,
}

impl Relation {
    pub fn read(expression: &Expr, parameters: &[Parameter]) -> Result<Self> {
        let refusal =
            || Error::new_spanned(expression, "a relation is one comparison, as in `a.len() >= n`");
        let Expr::Binary(binary) = expression else { return Err(refusal()) };
        let comparison = match binary.op {
            BinOp::Lt(_) => '<',
            BinOp::Le(_) => 'l',
            BinOp::Eq(_) => '=',
            BinOp::Ne(_) => '!',
            BinOp::Ge(_) => 'g',
            BinOp::Gt(_) => '>',
            _ => return Err(refusal()),
        };
        let mut relation = Self::default();
        let operator = binary.op;
        let left = relation.side(&binary.left, parameters)?;
        relation.text += &format!(" {} ", operator.to_token_stream());
        let right = relation.side(&binary.right, parameters)?;
        relation.program.push(comparison);
        relation.assumption = quote!((#left) #operator (#right));
        if relation.values.len() > MAX_OPERANDS {
            let message = format!("a relation has at most {MAX_OPERANDS} operands; split it");
            return Err(Error::new_spanned(expression, message));
        }
        Ok(relation)
    }

    fn operand(&mut self, name: String, suffix: &str, value: TokenStream) -> TokenStream {
        self.text += &format!("{name}{suffix}");
        self.program.push('v');
        self.operands.push(name);
        self.values.push(value.clone());
        value
    }

    fn side(&mut self, expression: &Expr, parameters: &[Parameter]) -> Result<TokenStream> {
        let refusal = || {
            Error::new_spanned(
                expression,
                "a relation is made of `slice.len()`, unsigned parameters, numbers, `+`, `-` and `*`",
            )
        };
        let parameter = |expression: &Expr, wants_slice: bool| {
            let Expr::Path(path) = expression else { return None };
            let found = parameters.iter().find(|parameter| path.path.is_ident(&parameter.name))?;
            (matches!(found.passing, Passing::Value) != wants_slice).then_some(&found.name)
        };
        match expression {
            Expr::Group(group) => self.side(&group.expr, parameters),
            Expr::Paren(paren) => {
                self.text.push('(');
                let inner = self.side(&paren.expr, parameters);
                self.text.push(')');
                inner
            }
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => {
                let number: u64 = number.base10_parse()?;
                Ok(self.operand(number.to_string(), "", quote!(#number)))
            }
            Expr::Path(_) => {
                let name = parameter(expression, false).ok_or_else(refusal)?;
                let value = quote!(::cuda_device::__private::Unsigned::widen(#name));
                Ok(self.operand(name.to_string(), "", value))
            }
            Expr::MethodCall(call) if call.method == "len" && call.args.is_empty() => {
                let name = parameter(&call.receiver, true).ok_or_else(refusal)?;
                Ok(self.operand(name.to_string(), ".len()", quote!(#name.len() as u64)))
            }
            Expr::Binary(binary) => {
                let (step, method) = match binary.op {
                    BinOp::Add(_) => ('+', quote!(unchecked_add)),
                    BinOp::Sub(_) => ('-', quote!(unchecked_sub)),
                    BinOp::Mul(_) => ('*', quote!(unchecked_mul)),
                    _ => return Err(refusal()),
                };
                let left = self.side(&binary.left, parameters)?;
                self.text += &format!(" {step} ");
                let right = self.side(&binary.right, parameters)?;
                self.program.push(step);
                Ok(quote!(u64::#method(#left, #right)))
            }
            _ => Err(refusal()),
        }
    }
}
