//! Metadata. Numbered tuples are kept, for the few kinds that weir reads; all the rest is passed over.

use super::Parser;
use crate::llvm::Result;
use crate::llvm::lexer::Kind;
use crate::llvm::syntax::{Attachments, Item};

impl<'a> Parser<'a> {
    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let number = self.advance()?.text.parse::<u32>();
        self.expect(b'=')?;
        self.eat_word("distinct")?;
        if !self.eat(b'!')? {
            return self.metadata_operand().map(drop);
        }
        self.expect(b'{')?;
        let items = self.list(b'}', Self::metadata_operand)?;
        self.program.metadata.extend(number.ok().map(|number| (number, items)));
        Ok(())
    }

    pub(super) fn metadata_operand(&mut self) -> Result<Item<'a>> {
        if let Some(name) = self.take_if(Kind::Metadata)? {
            return match name.text.parse() {
                Ok(number) => Ok(Item::Node(number)),
                Err(_) if self.is_at(b'(') => self.skip().map(|()| Item::Other),
                Err(_) => self.expected("'('"),
            };
        } else if self.eat(b'!')? {
            return if self.is_at(b'{') { self.skip().map(|()| Item::Other) } else { Ok(Item::Text(self.text()?.0)) };
        } else if self.eat_word("null")? {
            return Ok(Item::Other);
        }
        Ok(self.operand()?.bits().map_or(Item::Other, |bits| Item::Number(bits as i64)))
    }

    /// `!kind !node`
    pub(super) fn attachment(&mut self, attachments: &mut Attachments) -> Result<()> {
        let kind = self.advance()?.text;
        let node = if let Item::Node(number) = self.metadata_operand()? { Some(number) } else { None };
        match kind {
            "tbaa" => attachments.alias_tag = node,
            "prof" => attachments.weights = node,
            "llvm.loop" => attachments.loop_properties = node,
            "unpredictable" => attachments.is_unpredictable = true,
            _ => {}
        }
        Ok(())
    }
}
